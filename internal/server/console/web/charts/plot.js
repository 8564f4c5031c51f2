// A chart in SVG. It is drawn at its real width, so that its text keeps its size on a phone.
import { fill, h, svg } from '../ui/dom.js';
import { linearScale } from './scale.js';

/** @import { Child } from '../ui/dom.js' */

/**
 * @typedef {object} Frame
 * @property {(value: number) => number} x
 * @property {(value: number) => number} y
 * @property {number} left
 * @property {number} right
 * @property {number} top
 * @property {number} bottom
 * @typedef {{ title: string, values: number[] }} Axis It reaches over all its values.
 */

const MARGIN = { left: 46, right: 14, top: 26, bottom: 42 };

/** @param {number} width @param {number} height @param {Axis} xAxis @param {Axis} yAxis */
function axes(width, height, xAxis, yAxis) {
  const [left, right, top, bottom] = [MARGIN.left, width - MARGIN.right, MARGIN.top, height - MARGIN.bottom];
  const xs = linearScale(xAxis.values, Math.max(3, width / 90));
  const ys = linearScale(yAxis.values, height / 55);
  /** @type {Frame} */
  const frame = { left, right, top, bottom, x: (v) => left + xs.share(v) * (right - left), y: (v) => bottom - ys.share(v) * (bottom - top) };
  const drawing = svg('g', { class: 'axes' },
    ys.ticks.map((tick) => [
      svg('line', { x1: left, x2: right, y1: frame.y(tick), y2: frame.y(tick) }),
      svg('text', { x: left - 8, y: frame.y(tick) + 4, 'text-anchor': 'end' }, tick),
    ]),
    xs.ticks.map((tick) => svg('text', { x: frame.x(tick), y: bottom + 18, 'text-anchor': 'middle' }, tick)),
    svg('text', { x: 0, y: 12 }, yAxis.title),
    svg('text', { x: (left + right) / 2, y: height - 4, 'text-anchor': 'middle' }, xAxis.title),
  );
  return { frame, drawing };
}

/** One observer serves all charts, and lets go of those that have left the page. @type {WeakMap<Element, () => void>} */
const painters = new WeakMap();
const sizes = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    if (target.isConnected) painters.get(target)?.();
    else sizes.unobserve(target);
  }
});

/**
 * @param {{ label: string, x: Axis, y: Axis, height?: number }} chart `label` says what it shows, for those who cannot see it.
 * @param {(frame: Frame) => Child} marks
 */
export function plot({ label, x, y, height = 260 }, marks) {
  const element = h('div', { class: 'plot', '--height': `${height}px` });
  painters.set(element, () => {
    const width = element.clientWidth;
    const { frame, drawing } = axes(width, height, x, y);
    fill(element, svg('svg', { width, height, role: 'img', 'aria-label': label }, drawing, marks(frame)));
  });
  sizes.observe(element);
  return element;
}

/** @param {Frame} frame @param {number[][]} points */
const places = ({ x, y }, points) => points.map(([across, up]) => `${x(across).toFixed(1)},${y(up).toFixed(1)}`).join(' ');

/** @param {Frame} frame @param {string} style @param {number[][]} points */
export const line = (frame, style, points) => svg('polyline', { class: `line ${style}`, points: places(frame, points) });

/** @param {Frame} frame @param {number[][]} outline */
export const area = (frame, outline) => svg('polygon', { class: 'area', points: places(frame, outline) });

/** @param {Frame} frame @param {string} style @param {number[]} point @param {string} title */
export const dot = ({ x, y }, style, [across, up], title) => svg('circle', { class: `dot ${style}`, cx: x(across), cy: y(up), r: 4 }, svg('title', title));

/** @param {Record<string, string>} names By style. */
export const legend = (names) => h('ul', { class: 'legend' }, Object.entries(names).map(([style, name]) => h('li', { class: style }, name)));
