import { h } from '../ui/dom.js';

/** @import { Entry, Rating } from '../api/types.js' */

/** A value and its interval as a bar. The figures must stand beside it. @param {(value: number) => number} share @param {Rating} interval */
export function intervalBar(share, { value, low, high }) {
  const place = (/** @type {number} */ at) => `${100 * Math.min(1, Math.max(0, share(at)))}%`;
  return h('span', { class: 'interval', 'aria-hidden': 'true', '--low': place(low), '--value': place(value), '--high': place(high) });
}

/** What a chart of these rows must span. A newcomer's interval may widen it only so far, since it would flatten all the others. @param {Entry[]} rows */
export function ratingRange(rows) {
  const ends = (/** @type {Entry[]} */ some) => some.flatMap(({ rating }) => [rating.low, rating.high]);
  const settled = rows.filter((row) => row.eligible);
  const kept = [...ends(settled.length ? settled : rows), ...rows.map(({ rating }) => rating.value)];
  const [low, high] = [Math.min(...kept), Math.max(...kept)];
  const room = (high - low) / 2;
  return [Math.max(low - room, Math.min(...ends(rows))), Math.min(high + room, Math.max(...ends(rows)))];
}
