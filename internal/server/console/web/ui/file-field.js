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
    try {
      return chosen && (await readText(chosen));
    } catch {
      throw new ApiError([{ code: 'INVALID_INPUT', field: description.name, message: 'The file cannot be read as text. Save it as UTF-8, and choose it again.' }]);
    }
  }
  return { element, file, text };
}

/** Unlike `file.text()`, a FileReader also reads UTF-16. @param {File} file */
async function readText(file) {
  /** @type {string} */
  const text = await new Promise((resolve, reject) => {
    const reader = Object.assign(new FileReader(), { onload: () => resolve(String(reader.result)), onerror: reject });
    reader.readAsText(file);
  });
  // It writes this character for bytes that are no text. The decoder throws for those, and not if the file itself has it.
  if (text.includes('\ufffd')) new TextDecoder('utf-8', { fatal: true }).decode(await file.arrayBuffer());
  return text;
}
