// What a page shows in place of data: waiting, nothing, or a failure.
import { ApiError } from '../api/client.js';
import { currentKey } from '../api/session.js';
import { h } from './dom.js';
import { deadEnd } from './links.js';
import { plainWords } from './plain-words.js';

/** @import { UserError } from '../api/types.js' */
/** @import { Child } from './dom.js' */

export const loading = (text = 'Loading') => h('p', { class: 'loading', role: 'status' }, `${text}…`);

/** @param {string} title @param {Child[]} children */
export const empty = (title, ...children) => h('div', { class: 'empty' }, h('h2', title), children);

/** A whole page. @param {string} title @param {string} text */
export const missing = (title, text) => deadEnd(title, text, '#/submissions', 'See all submissions');

/** @param {'info' | 'warning' | 'error'} kind @param {Child[]} children */
export const notice = (kind, ...children) => h('div', { class: `notice ${kind}`, role: kind === 'error' ? 'alert' : 'status' }, children);

/** @param {UserError} fault */
const wordsOf = (fault) => (currentKey() ? fault.message : plainWords(fault));

/** @param {unknown} error @param {() => unknown} [retry] */
export function problem(error, retry) {
  if (!(error instanceof ApiError)) reportError(error);
  const messages = error instanceof ApiError ? new Set(error.faults.map(wordsOf)) : [`The console has met a fault of its own: ${error}`];
  return notice('error', h('div', [...messages].map((message) => h('p', message))), retry && h('button', { type: 'button', onclick: retry }, 'Try again'));
}

/** Says whether a page still follows the server. */
export function liveMark() {
  const element = h('span', { class: 'live', role: 'status' });
  /** @param {string} state @param {string} text */
  const set = (state, text) => {
    if (element.dataset.state !== state) element.textContent = text;
    element.dataset.state = state;
  };
  return { element, connected: () => set('live', 'Live'), lost: () => set('lost', 'Reconnecting…'), ended: () => set('lost', 'Not live') };
}
