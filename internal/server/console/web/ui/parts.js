// Small pieces that several pages share.
import { h } from './dom.js';
import { NONE, dateTime, words } from './format.js';

/** @import { Child } from './dom.js' */

/** @param {string} status Of a submission, a run or a stage. */
export const badge = (status) => h('span', { class: 'badge', 'data-status': status }, words(status));

/** @param {string} at */
export const time = (at) => h('time', { datetime: at, title: at }, dateTime(at));

/** @param {{ slug: string, displayName?: string }} submission */
export const submissionLink = ({ slug, displayName }) => h('a', { href: `#/submissions/${slug}` }, h('bdi', displayName ?? slug));

/** The link, and beside it the slug, since display names need not differ. @param {{ slug: string, displayName?: string }} submission */
export const submissionName = (submission) =>
  [submissionLink(submission), (submission.displayName ?? submission.slug) !== submission.slug && ` (${submission.slug})`];

/** @param {string} title @param {Child} lead @param {Child[]} actions */
export const heading = (title, lead, ...actions) =>
  h('div', { class: 'heading' }, h('div', h('h1', h('bdi', title)), lead && h('p', lead)), h('div', { class: 'actions' }, actions));

/** @param {string} label @param {{ name: string, href: string, current: boolean }[]} links */
export const tabs = (label, links) =>
  h('nav', { class: 'tabs', 'aria-label': label }, links.map(({ name, href, current }) => h('a', { href, 'aria-current': current && 'true' }, name)));

/** @param {string} title @param {Child[]} children */
export const card = (title, ...children) => h('section', { class: 'card' }, h('h2', title), children);

/** @param {Child[]} children */
export const note = (...children) => h('p', { class: 'note' }, children);

/** Text whose every character counts. It scrolls, and so takes the focus. @param {string} label @param {Child} text */
export const verbatim = (label, text) => h('pre', { tabindex: 0, role: 'group', 'aria-label': label }, text);

/** Leaves out the names that have no value. @param {Record<string, Child>} values @param {'' | 'stacked'} [layout] */
export const facts = (values, layout = '') =>
  h('dl', { class: `facts ${layout}` }, Object.entries(values).map(([name, value]) => (value || value === 0) && [h('dt', name), h('dd', value)]));

/**
 * @template T
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: T) => Child} cell
 * @property {string} [class] `number` aligns right, and `wide` is left out on a phone.
 */

/** @template T @param {string} label @param {Column<T>[]} columns @param {T[]} rows */
export function table(label, columns, rows) {
  const head = h('tr', columns.map((column) => h('th', { scope: 'col', class: column.class }, column.title)));
  const body = rows.map((row) => h('tr', columns.map((column) => h('td', { class: column.class }, column.cell(row) ?? NONE))));
  return h('div', { class: 'scroll', tabindex: 0, role: 'group', 'aria-label': label }, h('table', h('thead', head), h('tbody', body)));
}
