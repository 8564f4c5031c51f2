// What the chat page and the voting page share.
import { h } from '../ui/dom.js';
import { fields, readValues } from '../ui/form.js';
import { prose } from './prose.js';

/** @import { Character, Message, Viewer } from '../api/types.js' */
/** @import { Child } from '../ui/dom.js' */
/** @import { Field } from '../ui/form.js' */

/** @type {Character} */
export const FIRST_CHARACTER = { botName: 'Maren', memory: 'Maren keeps a lighthouse. She is dry, kind and brief.' };

/** @type {Field[]} */
const CHARACTER = [
  { name: 'botName', label: 'Bot’s name', placeholder: 'Bot' },
  { name: 'userName', label: 'Your name', placeholder: 'User' },
  { name: 'memory', label: 'Memory', kind: 'prose', wide: true, hint: 'Who the bot is.' },
  { name: 'prompt', label: 'Example prompt', kind: 'prose', wide: true, hint: 'A sample of how it talks.' },
];

/** @param {Character} character @param {(character: Character) => void} onChange */
export function characterPanel(character, onChange) {
  const element = h('details', { class: 'character' }, h('summary', 'Change the character'), fields(CHARACTER, character));
  element.addEventListener('input', () => onChange(readValues(element)));
  return element;
}

/** A frontend's key must name its end user. @param {Viewer | null} viewer */
export const voterOf = (viewer) => (viewer?.role === 'FRONTEND' && !viewer.voter ? 'console' : undefined);

/** @param {Character} character @param {Message[]} messages */
export const conversationOf = (character, messages) => ({ ...character, messages: messages.map(({ sender, text }) => ({ sender, text })) });

/** @param {Character} character */
export const opening = ({ botName = 'Bot', memory }) => h('div', { class: 'opening' }, h('h2', `Say something to ${botName}`), memory && h('p', memory));

/** @param {string} text */
export const spoken = (text) => h('div', { class: 'text' }, text.trim() ? prose(text) : h('i', 'An empty reply'));

/** @param {Character} character @param {Message} message @param {Child[]} extras */
export const bubble = ({ botName = 'Bot', userName = 'You' }, { sender, text }, ...extras) =>
  h('div', { class: `message ${sender.toLowerCase()}` }, h('bdi', { class: 'sender' }, sender === 'BOT' ? botName : userName), spoken(text), extras);

/** Enter sends, and Shift-Enter breaks the line. One can type on while it is not ready. @param {(text: string) => void} send */
export function composer(send) {
  const input = h('textarea', { rows: 1, 'aria-label': 'Message', placeholder: 'Write a message', enterkeyhint: 'send', dir: 'auto', autofocus: true, onkeydown });
  const button = h('button', { class: 'primary' }, 'Send');
  const element = h('form', { class: 'composer', onsubmit }, input, button);

  /** @param {KeyboardEvent} event */
  function onkeydown(event) {
    // An input method takes Enter to confirm a word.
    if (event.key === 'Enter' && !event.shiftKey && !event.isComposing) onsubmit(event);
  }

  /** @param {Event} event */
  function onsubmit(event) {
    event.preventDefault();
    const text = input.value.trim();
    if (!text || button.disabled) return;
    input.value = '';
    input.focus();
    send(text);
  }
  return { element, input, setReady: (/** @type {boolean} */ ready) => (button.disabled = !ready) };
}
