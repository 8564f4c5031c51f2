// What has happened to a submission, newest first.
import { h } from '../../ui/dom.js';
import { words } from '../../ui/format.js';
import { badge, card, time } from '../../ui/parts.js';

/** @import { StatusChange } from '../../api/types.js' */

/** @param {StatusChange[]} changes */
export const historyCard = (changes) =>
  card('Status history', h('ol', { class: 'history' }, changes.toReversed().map(({ to, reason, actor, detail, at }) =>
    h('li', badge(to), h('span', words(reason), actor && ` (${actor})`, detail && h('small', detail)), time(at)),
  )));

/** @param {{ at: string, code: string, cause: string }[]} failures */
export const failuresCard = (failures) =>
  failures.length > 0 && card('Recent failures to answer', h('ol', { class: 'history' }, failures.toReversed().map(({ at, code, cause }) =>
    h('li', h('code', code), h('span', cause), time(at)),
  )));
