// The two unnamed replies of a battle, and who they turn out to be.
import { h } from '../ui/dom.js';
import { submissionLink } from '../ui/parts.js';
import { spoken } from './parts.js';

/** @import { Battle } from '../api/types.js' */
/** @typedef {'A' | 'B' | 'TIE' | 'BOTH_BAD' | 'SKIP'} Choice */

const CHOICES = {
  A: { label: 'A is better', keys: ['1', 'ArrowLeft'] },
  B: { label: 'B is better', keys: ['2', 'ArrowRight'] },
  TIE: { label: 'Tie', keys: ['3'] },
  BOTH_BAD: { label: 'Both are bad', keys: ['4'] },
  SKIP: { label: 'Skip', keys: ['5'] },
};

/** @type {Record<string, string>} */
const UNRATED = {
  NAMED_ITSELF: 'a reply named its own model',
  OWN_SUBMISSION: 'one of the two is your own',
  DAILY_CAP: 'you have passed the day’s cap',
  UNLISTED: 'one of the two is not on the leaderboard',
  VOIDED: 'your votes have been set aside',
};

/** A key that is typed into a field is never a choice. @param {KeyboardEvent} event */
export function choiceOf(event) {
  const typing = event.target instanceof Element && event.target.matches('textarea, input:not([type=checkbox])');
  if (typing || event.repeat || event.altKey || event.ctrlKey || event.metaKey || (event.shiftKey && event.key.startsWith('Arrow'))) return undefined;
  return /** @type {Choice[]} */ (Object.keys(CHOICES)).find((choice) => CHOICES[choice].keys.includes(event.key));
}

/** @param {Battle} battle @param {(choice: Choice) => unknown} choose */
export function ballot({ replyA, replyB, truncatedA, truncatedB }, choose) {
  /** @param {Choice} choice */
  function button(choice) {
    const { label, keys } = CHOICES[choice];
    return h('button', { type: 'button', 'aria-keyshortcuts': keys.join(' '), onclick: () => choose(choice) }, label, h('kbd', { 'aria-hidden': 'true' }, keys[0]));
  }
  /** @param {'A' | 'B'} name @param {string} reply @param {boolean | null} cut */
  const seat = (name, reply, cut) => h('div', { class: 'card' }, h('h3', { class: 'sender' }, `Reply ${name}`, cut && ' · cut at the token limit'), spoken(reply), button(name));

  return h('section', { class: 'ballot', tabindex: -1, 'aria-label': 'Which reply is better?' },
    h('h2', 'Which reply is better?'), seat('A', replyA, truncatedA), seat('B', replyB, truncatedB),
    h('div', { class: 'actions' }, button('TIE'), button('BOTH_BAD'), button('SKIP')),
    h('p', { class: 'note keys' }, 'To vote by key, first leave the message box with ', h('kbd', 'Esc'), '.'),
  );
}

/** @param {Battle} battle One that has its vote. */
export function verdict({ outcome, unratedReason, submissionA, submissionB }) {
  const [a, b] = [submissionA, submissionB].map((submission, seat) => (submission ? submissionLink(submission) : `reply ${'AB'[seat]}`));
  const sentences = {
    A: ['You chose ', a, ' over ', b, '.'],
    B: ['You chose ', b, ' over ', a, '.'],
    TIE: ['A tie between ', a, submissionA ? ', whose reply this is, and ' : ', which is this one, and ', b, '.'],
    BOTH_BAD: ['You turned down both ', a, ' and ', b, '.'],
  };
  return h('p', { class: 'note verdict' },
    outcome && sentences[outcome], unratedReason && ` The vote is not rated: ${UNRATED[unratedReason] ?? unratedReason}.`,
  );
}
