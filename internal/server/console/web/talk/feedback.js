// The buttons under a recorded reply: like, dislike and edit.
import { mutate } from '../api/client.js';
import { ERRORS } from '../api/fragments.js';
import { fill, h } from '../ui/dom.js';
import { field, form } from '../ui/form.js';
import { problem } from '../ui/states.js';

/** @import { Message, Reply } from '../api/types.js' */
/** @typedef {{ liked: boolean, disliked: boolean, edited: boolean }} Feedback */
/** @typedef {Message & { reply?: Reply, feedback?: Feedback }} ChatMessage Its text is the user's after an edit. */

const GIVE = /* GraphQL */ `
  mutation Give($input: ReplyFeedbackInput!) { replyFeedback(input: $input) { reply { liked disliked edited } userErrors { ...Errors } } } ${ERRORS}`;

/**
 * A button shows as pressed only once the server has stored it.
 * @param {ChatMessage} message It is changed in place. @param {string | undefined} voter @param {() => void} onChange
 */
export function feedbackBar(message, voter, onChange) {
  const element = h('div', { class: 'feedback' });

  /** @param {string} signal @param {string} [text] */
  async function give(signal, text) {
    message.feedback = (await mutate(GIVE, { reply: message.reply?.id, voter, signal, text })).reply;
    message.text = text?.trim() ?? message.text;
    onChange();
  }

  /** @param {string} label @param {string} signal @param {boolean} pressed */
  function toggle(label, signal, pressed) {
    const onclick = () => give(pressed ? 'CLEAR' : signal).then(() => drawButtons(), drawButtons);
    return h('button', { type: 'button', 'aria-pressed': String(pressed), onclick }, label);
  }

  /** @param {unknown} [error] */
  function drawButtons(error) {
    const { liked = false, disliked = false, edited = false } = message.feedback ?? {};
    fill(element,
      h('div', { class: 'actions', role: 'group', 'aria-label': 'Feedback' },
        toggle('Like', 'LIKE', liked), toggle('Dislike', 'DISLIKE', disliked), h('button', { type: 'button', onclick: drawEditor }, 'Edit'),
        edited && h('span', { class: 'note' }, 'Edited by you'),
      ),
      Boolean(error) && problem(error),
    );
  }

  function closeEditor() {
    drawButtons();
    [...element.querySelectorAll('button')].at(-1)?.focus();
  }

  function drawEditor() {
    const buttons = [h('button', { type: 'button', onclick: closeEditor }, 'Cancel'), h('button', { class: 'primary' }, 'Save')];
    fill(element, form(field({ name: 'text', label: 'A better reply', kind: 'prose', wide: true }, message.text), buttons, async ({ text }) => {
      await give('EDIT', String(text ?? ''));
      closeEditor();
    }));
    element.querySelector('textarea')?.focus();
  }

  drawButtons();
  return element;
}
