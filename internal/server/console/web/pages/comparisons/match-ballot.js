// One match to judge, by its buttons or by the keys of the voting page.
import { choiceOf } from '../../talk/ballot.js';
import { sideBySide, storedConversation } from '../../talk/pair.js';
import { fill, h } from '../../ui/dom.js';
import { problem } from '../../ui/states.js';

/** @import { Match } from '../../api/result-types.js' */

const OUTCOMES = { A: 'A is better', B: 'B is better', TIE: 'Tie', BOTH_BAD: 'Both are bad' };

/** A vote is final, so the second of a double click or a bouncing key must not fall on the next match. */
const UNREAD_MS = 300;

/** A key votes only if so much of the replies is above the screen's lower edge. */
const LEAST_SEEN_PX = 80;

/** @param {EventTarget | null} target */
const takesKeys = (target) => target instanceof HTMLElement && (target.isContentEditable || target.closest('input, textarea, select, dialog, .top') != null);

/** @param {Match} match @param {(outcome: string) => Promise<void>} vote Its failure shows by the buttons. */
export function matchBallot({ conversation, replyA, replyB }, vote) {
  const trouble = h('div', { class: 'slot' });
  const buttons = Object.entries(OUTCOMES).map(([outcome, label], i) =>
    h('button', { type: 'button', value: outcome, disabled: true, 'aria-keyshortcuts': i + 1, onclick: () => choose(outcome) }, label, h('kbd', { 'aria-hidden': 'true' }, i + 1)));
  const replies = sideBySide([{ title: 'Reply A', text: replyA }, { title: 'Reply B', text: replyB }]);
  const element = h('section', { class: 'match judging', tabindex: -1, 'aria-label': 'Which reply is better?' },
    storedConversation(conversation, true),
    h('h2', 'Which reply is better?'),
    replies,
    h('div', { class: 'choices' }, trouble, buttons),
  );

  /** @param {boolean} ready */
  const setReady = (ready) => buttons.forEach((button) => button.toggleAttribute('disabled', !ready));

  /** @param {string} outcome */
  async function choose(outcome) {
    // A disabled button would drop the focus.
    element.focus({ preventScroll: true });
    setReady(false);
    fill(trouble);
    try {
      await vote(outcome);
    } catch (error) {
      if (!element.isConnected) return;
      fill(trouble, problem(error));
      trouble.firstElementChild?.scrollIntoView({ block: 'nearest' });
      setReady(true);
    }
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    const choice = !takesKeys(event.target) && choiceOf(event);
    const button = buttons.find(({ value }) => value === choice);
    if (!button) return;
    event.preventDefault();
    if (replies.getBoundingClientRect().top > innerHeight - LEAST_SEEN_PX) replies.scrollIntoView({ block: 'start' });
    else button.click();
  }

  setTimeout(setReady, UNREAD_MS, true);
  return { element, onKey };
}
