import { fields, readValues } from './form.js';

/** @import { Field } from './form.js' */

const TYPING_PAUSE_MS = 200;

/**
 * Fields whose values the address keeps, so that a filtered page can be reloaded and linked to.
 * @param {Field[]} list @param {URLSearchParams} query @param {(query: URLSearchParams) => void} onChange
 * @param {string[]} [kept] The other names of the query that last through a change.
 */
export function filterBar(list, query, onChange, kept = []) {
  const element = fields(list, Object.fromEntries(query));
  element.classList.add('filters');
  element.role = 'search';
  let pause = 0;
  element.addEventListener('input', () => {
    const changed = new URLSearchParams(/** @type {Record<string, string>} */ (readValues(element)));
    for (const [name, value] of query) if (kept.includes(name)) changed.set(name, value);
    history.replaceState(null, '', (location.hash.split('?')[0] || '#/') + (String(changed) && `?${changed}`));
    clearTimeout(pause);
    pause = setTimeout(onChange, TYPING_PAUSE_MS, changed);
  });
  return element;
}
