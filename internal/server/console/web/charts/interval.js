import { h } from '../ui/dom.js';

/** @import { Entry, Rating } from '../api/types.js' */

/** A value and its interval as a bar. The figures must stand beside it. @param {(value: number) => number} share @param {Rating} interval */
export function intervalBar(share, { value, low, high }) {
  const place = (/** @type {number} */ at) => `${100 * Math.min(1, Math.max(0, share(at)))}%`;
  return h('span', { class: 'interval', 'aria-hidden': 'true', '--low': place(low), '--value': place(value), '--high': place(high) });
}

/** What a chart of these rows must span. A newcomer's wide interval is cut, since it would flatten all the others. @param {Entry[]} rows */
export function ratingRange(rows) {
  const settled = rows.filter((row) => row.eligible);
  const ends = (settled.length ? settled : rows).flatMap(({ rating }) => [rating.low, rating.high]);
  const values = [...ends, ...rows.map(({ rating }) => rating.value)];
  return [Math.min(...values), Math.max(...values)];
}
