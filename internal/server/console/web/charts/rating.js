import { dateTime, margin, plural } from '../ui/format.js';
import { area, dot, line, plot } from './plot.js';

/** @import { Snapshot } from '../api/types.js' */

/** A rating with its interval, as its battles have grown. @param {Snapshot[]} history One or more. */
export function ratingChart(history) {
  // The first few battles say so little that their intervals would flatten the rest.
  const { battles, rating } = history[history.length - 1];
  const shown = history.filter((point) => point.battles >= battles / 20);
  const series = (/** @type {'value' | 'low' | 'high'} */ name) => shown.map((point) => [point.battles, point.rating[name]]);
  const chart = {
    label: `The rating by the number of battles. It stands at ${Math.round(rating.value)} ${margin(rating)} after ${plural(battles, 'battle')}.`,
    x: { title: 'Rated battles', values: [0, 10, battles] },
    y: { title: 'Rating, with its 95% interval', values: shown.flatMap((point) => [point.rating.low, point.rating.high]) },
  };
  return plot(chart, (frame) => [
    area(frame, [...series('low'), ...series('high').reverse()]),
    line(frame, 'first', series('value')),
    shown.map((point, i) => dot(frame, i === shown.length - 1 ? 'first' : 'first quiet', [point.battles, point.rating.value],
      `${Math.round(point.rating.value)} ${margin(point.rating)} after ${plural(point.battles, 'battle')}, ${dateTime(point.at)}`)),
  ]);
}
