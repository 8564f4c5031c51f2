// A form's field for a file.
import { ApiError } from '../api/client.js';
import { field } from './form.js';

/** @import { Field } from './form.js' */

/** The form's value for it is only a name, which the file's content must replace. @param {Field} description */
export function fileField(description) {
  const element = field({ ...description, wide: true });
  const input = /** @type {HTMLInputElement} */ (element.querySelector('input'));
  input.type = 'file';
  const file = () => input.files?.[0];

  async function text() {
    try {
      const buffer = await file()?.arrayBuffer();
      return buffer && new TextDecoder(encodingOf(new Uint8Array(buffer)), { fatal: true }).decode(buffer);
    } catch {
      throw new ApiError([{ code: 'INVALID_INPUT', field: description.name, message: 'The file cannot be read as text. Save it as UTF-8, and choose it again.' }]);
    }
  }
  return { element, file, text };
}

/** @param {Uint8Array} bytes */
function encodingOf([first, second]) {
  if (first === 0xff && second === 0xfe) return 'utf-16le';
  return first === 0xfe && second === 0xff ? 'utf-16be' : 'utf-8';
}
