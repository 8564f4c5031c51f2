import { duration } from '../ui/format.js';
import { dot, legend, line, plot } from './plot.js';

/** @import { Profile } from '../api/types.js' */

const SERIES = /** @type {const} */ ([
  ['third', 'latencyP90', '90th percentile'],
  ['second', 'latencyP50', 'Median'],
  ['first', 'latencyMean', 'Mean'],
]);

/** @param {Profile} profile */
export function latencyChart({ latencies, targetSeconds }) {
  const times = latencies.flatMap((row) => SERIES.map(([, name]) => row[name]));
  const sizes = latencies.map((row) => row.batchSize);
  // A target far above all that was measured would flatten the curves.
  const withTarget = targetSeconds <= 2 * Math.max(...times);
  const chart = {
    label: 'Latency by the number of requests at once. The table below has the figures.',
    x: { title: 'Requests at once', values: [0, 5, ...sizes] },
    y: { title: 'Seconds a reply', values: [0, ...times, withTarget ? targetSeconds : 0] },
  };
  return [
    plot(chart, (frame) => [
      withTarget && line(frame, 'rule', [[0, targetSeconds], [Math.max(5, ...sizes), targetSeconds]]),
      SERIES.map(([style, name, title]) => [
        line(frame, style, latencies.map((row) => [row.batchSize, row[name]])),
        latencies.map((row) => dot(frame, style, [row.batchSize, row[name]], `${title} at ${row.batchSize}: ${duration(row[name])}`)),
      ]),
    ]),
    legend({ ...Object.fromEntries(SERIES.toReversed().map(([style, , title]) => [style, title])), ...(withTarget && { rule: 'Target' }) }),
  ];
}
