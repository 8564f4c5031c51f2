import { ApiError } from '../api/client.js';
import { find, h } from './dom.js';
import { fields, form } from './form.js';

/** @import { Field, Values } from './form.js' */

/**
 * Asks before an action. The dialog stays until the action has succeeded, and so is where its failure shows.
 * One that was closed in the meantime comes back for that.
 * @param {{ title: string, text: string, verb: string, fields?: Field[] }} question
 * @param {(values: Values) => Promise<unknown>} act
 */
export function ask({ title, text, verb, fields: list = [] }, act) {
  const dialog = h('dialog', { 'aria-label': title });
  dialog.addEventListener('close', () => dialog.open || dialog.remove());
  const buttons = [h('button', { type: 'button', onclick: () => dialog.close() }, 'Back'), h('button', { class: 'primary' }, verb)];
  dialog.append(form([h('h2', title), h('p', text), list.length > 0 && fields(list)], buttons, async (values) => {
    try {
      await act(values);
    } catch (error) {
      if (error instanceof ApiError && !dialog.matches(':modal')) show();
      throw error;
    }
    dialog.close();
  }));

  function show() {
    dialog.close();
    // In there it goes with its page.
    find('main').append(dialog);
    dialog.showModal();
  }
  show();
}
