// Shares with their intervals: a record by tag, and a score by category.
import { intervalBar } from '../../charts/interval.js';
import { h } from '../../ui/dom.js';
import { count, percent } from '../../ui/format.js';
import { card, note, table } from '../../ui/parts.js';

/** @import { CategoryScore, Rating, Segment } from '../../api/types.js' */
/** @import { Column } from '../../ui/parts.js' */

/** @template T @param {string} title @param {(row: T) => Rating} shareOf @returns {Column<T>[]} */
const shareColumns = (title, shareOf) => [
  { title, class: 'number', cell: (row) => [percent(shareOf(row).value), h('small', `${percent(shareOf(row).low)} to ${percent(shareOf(row).high)}`)] },
  { title: 'Interval', class: 'bar wide', cell: (row) => intervalBar((share) => share, shareOf(row)) },
];

/** @param {Segment[]} segments */
export const segmentsCard = (segments) =>
  segments.length > 0 && card('Weakest segments',
    table('Record by tag', [
      { title: 'Tag', cell: (row) => h('a', { href: `#/?${new URLSearchParams({ tag: row.tag })}` }, h('bdi', row.tag)) },
      ...shareColumns('Won', (/** @type {Segment} */ row) => row.winRatio),
      { title: 'Battles', class: 'number', cell: (row) => count(row.numBattles) },
      { title: 'Voters', class: 'number wide', cell: (row) => count(row.numVoters) },
    ], segments),
    note('Of the battles whose tags you may read. The 95% intervals allow for voters.'),
  );

/** @param {CategoryScore[]} categories */
export const categoryTable = (categories) =>
  table('Scores by category', [
    { title: 'Category', cell: (row) => h('bdi', row.category) },
    ...shareColumns('Passed', (/** @type {CategoryScore} */ row) => row.score),
    { title: 'Replies', class: 'number', cell: (row) => count(row.count) },
  ], categories);
