// The key of this tab. It outlives the tab only if its user asks for that.
import { load, save } from './storage.js';

/** Sends `change` when the key does, with the reason as its `detail` if the user did not ask for it. */
export const session = new EventTarget();

// A key that is kept on the device is every tab's, but for those that have their own.
addEventListener('storage', (event) => {
  if (event.key === 'tiltyard.key' && !load('sessionStorage', 'key')) session.dispatchEvent(new CustomEvent('change', { detail: '' }));
});

export function currentKey() {
  return load('sessionStorage', 'key') || load('localStorage', 'key');
}

/**
 * Returns the key in what was pasted, which may be a whole header, a line of a shell or a sign-in link.
 * @param {string} pasted
 */
export function cleanKey(pasted) {
  const words = pasted.replace(/^.*(?:KEY=|#key=)|&page=.*/gs, '').match(/[^\s"'\u200b]+/g);
  // A header cannot hold other characters. The server then says that the key is unknown.
  return (words?.at(-1) ?? '').replace(/[^\x21-\x7e]/g, '?');
}

/**
 * An empty key signs out, in every tab that has the device's key. A key for this tab alone leaves the others as they are.
 * @param {string} pasted
 * @param {{ remember?: boolean }} [options]
 */
export function setKey(pasted, { remember = false } = {}) {
  const key = cleanKey(pasted);
  save('sessionStorage', 'key', remember ? '' : key);
  if (remember || !key) save('localStorage', 'key', key);
  changed('');
}

/** Forgets the key in use, which the server has refused, and no other. @param {string} reason */
export function dropKey(reason) {
  save(load('sessionStorage', 'key') ? 'sessionStorage' : 'localStorage', 'key', '');
  changed(reason);
}

/** @param {string} reason */
function changed(reason) {
  save('sessionStorage', 'graphiql-key', '');
  session.dispatchEvent(new CustomEvent('change', { detail: reason }));
}

/** GraphiQL starts with the console's key. One that is typed there, even an empty one, is its own until the tab signs in or out. */
export const graphiQLKey = {
  /** @returns {string} */
  get: () => JSON.parse(load('sessionStorage', 'graphiql-key') || 'null') ?? currentKey(),
  /** @param {string} pasted */
  set: (pasted) => save('sessionStorage', 'graphiql-key', JSON.stringify(cleanKey(pasted))),
};

/** Signs in from `#key=...`, and takes that out of the address and the tab's history. `&page=/vote` goes on to a page. */
export function takeKeyFromAddress() {
  if (!location.hash.startsWith('#key=')) return false;
  const given = new URLSearchParams(location.hash.slice(1).replaceAll('+', '%2B'));
  history.replaceState(null, '', location.pathname + location.search + (given.has('page') ? `#${given.get('page')}` : ''));
  setKey(given.get('key') ?? '');
  return true;
}
