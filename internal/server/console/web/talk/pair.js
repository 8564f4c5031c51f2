// A stored conversation, and two replies to it side by side.
import { h } from '../ui/dom.js';
import { plural } from '../ui/format.js';
import { badge, facts } from '../ui/parts.js';
import { bubble, spoken } from './parts.js';

/** @import { Conversation } from '../api/result-types.js' */
/** @import { Child } from '../ui/dom.js' */
/** @typedef {{ title: Child, text: string, chosen?: boolean }} Seat */

/** @param {Conversation} conversation @param {boolean} whole Otherwise all before the last message is folded. */
export function storedConversation({ botName, userName, memory, prompt, messages }, whole) {
  const bubbles = messages.map((message) => bubble({ botName: botName || 'Bot', userName: userName || 'User' }, message));
  const earlier = bubbles.slice(0, -1);
  const character = Boolean(memory || prompt) && facts({ Memory: memory && h('bdi', memory), 'Example prompt': prompt && h('bdi', prompt) }, 'stacked');
  const summary = [character && 'The character', earlier.length > 0 && plural(earlier.length, 'earlier message')].filter(Boolean).join(' and ');
  return [
    summary && h('details', { open: whole }, h('summary', summary), character, earlier.length > 0 && h('div', { class: 'transcript' }, earlier)),
    h('div', { class: 'transcript' }, bubbles.at(-1)),
  ];
}

/** @param {Seat[]} seats */
export const sideBySide = (seats) =>
  h('div', { class: 'pair' }, seats.map(({ title, text, chosen }) => h('div', h('p', { class: 'sender' }, title, chosen && [' ', badge('CHOSEN')]), spoken(text))));
