// Rating against throughput: what a stronger model costs.
import { svg } from '../ui/dom.js';
import { plural, short } from '../ui/format.js';
import { note } from '../ui/parts.js';
import { ratingRange } from './interval.js';
import { dot, plot } from './plot.js';

/** @import { Entry } from '../api/types.js' */
/** @import { Frame } from './plot.js' */
/** @typedef {{ left: number, right: number, y: number }} Box */

const LETTER_WIDTH = 6.6;
const LINE_HEIGHT = 13;
const LONGEST_LABEL = 24;

/** @param {Entry} entry */
const throughputOf = (entry) => Number(entry.submission.profile?.throughputAtTarget);

/** Names each dot, in the rows' order, where there is room next to it. @param {Frame} frame @param {Entry[]} rows */
function labels(frame, rows) {
  const dots = rows.map((entry) => ({ x: frame.x(throughputOf(entry)), y: frame.y(entry.rating.value), name: [...entry.submission.displayName] }));
  /** @type {Box[]} */
  const taken = dots.map(({ x, y }) => ({ left: x - 4, right: x + 4, y }));
  /** @param {Box} box */
  const free = (box) => box.left >= frame.left && box.right <= frame.right + 12
    && taken.every((other) => Math.abs(other.y - box.y) >= LINE_HEIGHT || other.right < box.left || other.left > box.right);

  return dots.map(({ x, y, name }) => {
    // Slugs differ at their ends.
    const text = name.length > LONGEST_LABEL ? ['…', ...name.slice(1 - LONGEST_LABEL)] : name;
    const width = text.length * LETTER_WIDTH;
    const beside = [x + 8, x - 8 - width].map((left) => ({ left, right: left + width, y }));
    const centered = [y + LINE_HEIGHT + 3, y - LINE_HEIGHT - 1].map((line) => ({ left: x - width / 2, right: x + width / 2, y: line }));
    const box = [...beside, ...centered].find(free);
    if (!box) return null;
    taken.push(box);
    const [anchor, at] = box.y !== y ? ['middle', x] : box.left > x ? ['start', box.left] : ['end', box.right];
    return svg('text', { class: 'label', x: at, y: box.y + 4, 'text-anchor': anchor }, text.join(''));
  });
}

/** Returns null if no row has a throughput. @param {Entry[]} all */
export function throughputChart(all) {
  const measured = all.filter((entry) => entry.submission.profile?.throughputAtTarget != null);
  // Ratings of different groups do not share a scale.
  const rows = measured.filter((entry) => entry.group === measured[0].group);
  if (!rows.length) return null;

  const chart = {
    label: `Rating against throughput. ${rows.map((entry) => describe(entry)).join('. ')}.`,
    x: { title: 'Replies a second at the target latency', values: [0, ...rows.map(throughputOf)] },
    y: { title: 'Rating', values: ratingRange(rows) },
    height: 340,
  };
  /** @param {Frame} frame @param {Entry} entry */
  function mark(frame, entry) {
    const { rating, eligible } = entry;
    const [style, x] = [eligible ? 'first' : 'faint', frame.x(throughputOf(entry))];
    return [
      svg('line', { class: `whisker ${style}`, x1: x, x2: x, y1: Math.min(frame.bottom, frame.y(rating.low)), y2: Math.max(frame.top, frame.y(rating.high)) }),
      dot(frame, style, [throughputOf(entry), rating.value], describe(entry)),
    ];
  }
  return [
    plot(chart, (frame) => [rows.map((entry) => mark(frame, entry)), labels(frame, rows)]),
    rows.length < all.length && note(`Left out: ${plural(all.length - rows.length, 'row')} without a throughput, or of another group.`),
  ];
}

/** @param {Entry} entry */
const describe = (entry) => `${entry.submission.displayName}: ${Math.round(entry.rating.value)} at ${short(throughputOf(entry))} replies a second`;
