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
    const chosen = file();
    const read = chosen && (await readText(chosen));
    // The reader puts this character where it meets bytes that are no text.
    if (read === null || read?.includes('\ufffd')) {
      throw new ApiError([{ code: 'INVALID_INPUT', field: description.name, message: 'The file cannot be read as text. Save it as UTF-8, and choose it again.' }]);
    }
    return read;
  }
  return { element, file, text };
}

/** Unlike `file.text()`, a FileReader also reads UTF-16. @param {File} file @returns {Promise<string | null>} Null if the file has gone. */
function readText(file) {
  return new Promise((resolve) => {
    const reader = new FileReader();
    reader.onloadend = () => resolve(/** @type {string | null} */ (reader.result));
    reader.readAsText(file);
  });
}
