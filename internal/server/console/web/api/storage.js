// Browser storage that does no harm where it is full or switched off: values then last as long as the page.

/** @typedef {'sessionStorage' | 'localStorage'} Place */

/** @type {Map<string, string>} */
const unsaved = new Map();

/** @param {Place} place @param {string} name */
export function load(place, name) {
  try {
    return unsaved.get(place + name) ?? window[place].getItem(`tiltyard.${name}`) ?? '';
  } catch {
    return '';
  }
}

/** An empty value removes the entry. @param {Place} place @param {string} name @param {string} value */
export function save(place, name, value) {
  try {
    if (value) window[place].setItem(`tiltyard.${name}`, value);
    else window[place].removeItem(`tiltyard.${name}`);
    unsaved.delete(place + name);
  } catch {
    unsaved.set(place + name, value);
  }
}
