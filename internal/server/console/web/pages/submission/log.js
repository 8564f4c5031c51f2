// A run's log. It keeps to its end, unless its reader has scrolled up.
import { h } from '../../ui/dom.js';
import { clock, words } from '../../ui/format.js';

/** @import { RunEvent } from '../../api/types.js' */

const MOST_LINES = 2000;

/** @param {RunEvent} event */
function textOf({ kind, status, message }) {
  if (kind === 'LOG') return message;
  const what = status?.toLowerCase() ?? 'started';
  return (kind.startsWith('RUN') ? `run ${what}` : what) + (message ? `: ${message}` : '');
}

/** @param {string} label */
export function logView(label) {
  const element = h('div', { class: 'log', role: 'log', tabindex: 0, 'aria-label': label });

  /** @param {RunEvent} event */
  function add(event) {
    const atEnd = element.scrollHeight - element.scrollTop - element.clientHeight < 24;
    element.append(h('div', { 'data-status': event.status }, h('time', clock(event.at)), ' ', event.stage && [h('b', words(event.stage)), ' '], textOf(event)));
    if (element.childElementCount > MOST_LINES) {
      element.firstElementChild?.remove();
      element.dataset.note = `These are the last ${MOST_LINES} lines. tiltyard logs prints all.`;
    }
    if (atEnd) element.scrollTop = element.scrollHeight;
  }
  return { element, add };
}
