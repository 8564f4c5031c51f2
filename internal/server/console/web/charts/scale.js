// Maps values to places, and picks round ticks.

/** @typedef {{ ticks: number[], share: (value: number) => number }} Scale `share` runs from 0 to 1. */

/** A scale from tick to tick that holds all the values. @param {number[]} values @param {number} wanted About so many ticks. @returns {Scale} */
export function linearScale(values, wanted) {
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const span = most - least || Math.abs(most) / 10 || 1;
  const magnitude = 10 ** Math.floor(Math.log10(span / wanted));
  const step = magnitude * ([1, 2, 5].find((factor) => span / (magnitude * factor) <= wanted) ?? 10);
  const first = Math.floor(least / step);
  const last = Math.max(Math.ceil(most / step), first + 1);
  const ticks = Array.from({ length: last - first + 1 }, (_, i) => Number(((first + i) * step).toPrecision(12)));
  const [low, high] = [first * step, last * step];
  return { ticks, share: (value) => (value - low) / (high - low) };
}
