// A new key, or a webhook's secret. It is only in this element, and so goes with the page.
import { fill, h } from '../../ui/dom.js';

/** @param {string} noun @param {string} owner @param {string} secret */
function secretCard(noun, owner, secret) {
  /** @type {HTMLInputElement} */
  const input = h('input', { readonly: true, 'aria-label': `The new ${noun}`, autocomplete: 'off', spellcheck: 'false', onfocus: () => input.select() });
  input.value = secret;
  const outcome = h('span', { class: 'note', role: 'status' });

  async function copy() {
    try {
      await navigator.clipboard.writeText(secret);
      fill(outcome, 'Copied.');
    } catch {
      // A page that came over plain HTTP has no clipboard.
      input.focus();
      fill(outcome, 'It is selected. Copy it with your keyboard or its menu.');
    }
  }
  /** @type {HTMLElement} */
  const element = h('section', { class: 'card secret' },
    h('h2', `A new ${noun} for ${owner}`),
    h('p', 'Copy it now. It is never shown again.'),
    h('div', { class: 'actions' }, input, h('button', { type: 'button', class: 'primary', onclick: copy }, 'Copy'), h('button', { type: 'button', onclick: () => element.remove() }, 'Done')),
    outcome,
  );
  return element;
}

/** Each secret stays until it is dismissed, since a second must not replace one that was not copied. */
export function secretShelf(noun = 'key') {
  const element = h('div', { class: 'slot' });
  /** @param {string} owner @param {string} secret */
  function show(owner, secret) {
    element.prepend(secretCard(noun, owner, secret));
    scrollTo(0, 0);
  }
  return { element, show };
}
