// What stays on the screen under a conversation: news of a request, the message box, and the button that stops a reply.
import { ApiError } from '../api/client.js';
import { fill, h } from '../ui/dom.js';
import { composer } from './parts.js';

/** @import { Child } from '../ui/dom.js' */

/** How far above the end of the page a reader still counts as being there. It is more than the footer. */
const NEAR_END_PX = 120;

export const atEnd = () => document.documentElement.scrollHeight - scrollY - innerHeight < NEAR_END_PX;

export const scrollToEnd = () => scrollTo(0, document.documentElement.scrollHeight);

const REFUSALS = ['INVALID_INPUT', 'LIMIT_EXCEEDED', 'FILTERED_REPLY'];

/** Reports a fault of the conversation itself, which every later message would meet again. @param {unknown} error */
export const refusesMessage = (error) =>
  error instanceof ApiError && error.faults.some(({ code, field }) => REFUSALS.includes(code) && (field ?? 'conversation').startsWith('conversation'));

/**
 * @param {{ draft: string }} state Its draft is kept up to date. @param {() => void} save
 * @param {(text: string) => void} send @param {Child} [notices] They show above the box.
 */
export function dock(state, save, send, notices) {
  const writer = composer((text) => {
    state.draft = '';
    send(text);
  });
  writer.input.value = state.draft;
  writer.input.addEventListener('input', () => {
    state.draft = writer.input.value;
    save();
  });

  let stop = () => {};
  const stopButton = h('button', { type: 'button', hidden: true, onclick: () => stop() }, 'Stop');
  writer.input.after(stopButton);
  const news = h('div', { class: 'slot' });

  return {
    element: h('div', { class: 'dock' }, notices, news, writer.element),
    input: writer.input,
    /** Puts a message back into the box, before what has been typed since. @param {string} text */
    giveBack(text) {
      writer.input.value = [text, state.draft].filter(Boolean).join('\n');
      writer.input.dispatchEvent(new Event('input'));
    },
    /** @param {Child} [content] */
    tell: (content) => fill(news, content),
    /** @param {boolean} ready Whether a message can be sent. @param {() => void} [onStop] Ends what is under way. */
    setReady(ready, onStop) {
      writer.setReady(ready);
      if (!onStop && document.activeElement === stopButton) writer.input.focus({ preventScroll: true });
      stopButton.hidden = !onStop;
      stop = onStop ?? stop;
    },
  };
}
