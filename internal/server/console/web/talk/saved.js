// A conversation lasts through a reload, a visit to another page and a sign-in. It goes with the tab, or at a sign-out.
import { load, save } from '../api/storage.js';

/** @typedef {'chat' | 'vote'} Name */

/** @template T @param {Name} name @param {T} fresh @returns {T} */
export function loadTalk(name, fresh) {
  return { ...fresh, ...JSON.parse(load('sessionStorage', name) || '{}') };
}

/** @param {Name} name @param {object} state */
export const saveTalk = (name, state) => save('sessionStorage', name, JSON.stringify(state));

export function forgetTalks() {
  for (const name of ['chat', 'vote']) save('sessionStorage', name, '');
}
