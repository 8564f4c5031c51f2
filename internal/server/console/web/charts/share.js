// A share with its interval, as the columns of a table.
import { h } from '../ui/dom.js';
import { percent } from '../ui/format.js';
import { intervalBar } from './interval.js';

/** @import { Rating } from '../api/types.js' */
/** @import { Column } from '../ui/parts.js' */

/** @param {Rating} share */
export const shareRange = ({ low, high }) => h('small', { class: 'range' }, `${percent(low)} to ${percent(high)}`);

/** @param {Rating} share */
export const shareFigures = (share) => [percent(share.value), shareRange(share)];

/** A bar from none to all, with a mark at one half. @param {Rating} share */
export const halvedBar = (share) => h('div', { class: 'halved' }, intervalBar((value) => value, share));

/** @template T @param {string} title @param {(row: T) => Rating} shareOf @returns {Column<T>[]} */
export const shareColumns = (title, shareOf) => [
  { title, class: 'number', cell: (row) => shareFigures(shareOf(row)) },
  { title: 'Interval', class: 'bar wide', cell: (row) => halvedBar(shareOf(row)) },
];
