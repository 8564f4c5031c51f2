// A form that makes a submission, beside the result of its dry run.
import { idempotent, mutate } from '../../api/client.js';
import { fill, h } from '../../ui/dom.js';
import { form } from '../../ui/form.js';
import { card, note } from '../../ui/parts.js';
import { loading } from '../../ui/states.js';

/** @import { Child } from '../../ui/dom.js' */
/** @import { Values } from '../../ui/form.js' */

/** Returns a function that makes the submission and goes to its page. @param {string} mutation @param {AbortSignal} signal */
export function submitter(mutation, signal) {
  const withKey = idempotent();
  return async (/** @type {object} */ input) => {
    const { submission } = await mutate(mutation, withKey(input), { signal });
    location.hash = `#/submissions/${submission.slug}`;
  };
}

/**
 * @param {Child[]} content
 * @param {object} options
 * @param {string} options.verb The button that submits.
 * @param {string} options.promise What the dry run does.
 * @param {Values} options.blanks Stand-ins for the required fields, so that an empty one hides no other fault.
 * @param {(typed: Values) => Promise<Child>} options.dryRun Returns the view of its report.
 * @param {(typed: Values) => Promise<unknown>} options.submit
 */
export function checkedForm(content, { verb, promise, blanks, dryRun, submit }) {
  const invitation = note(promise);
  const report = h('div', { class: 'slot' }, invitation);
  let edits = 0;

  /** @param {Values} typed */
  async function check(typed) {
    const before = edits;
    fill(report, loading('Checking'));
    try {
      const view = await dryRun(typed);
      // It would describe a form that has changed since.
      if (edits !== before) return;
      fill(report, view);
      report.parentElement?.scrollIntoView({ block: 'nearest' });
    } catch (error) {
      fill(report, invitation);
      throw error;
    }
  }

  const element = form(content,
    // Enter presses the first, which is the one that changes nothing.
    [h('button', { value: 'check' }, 'Check'), h('button', { class: 'primary' }, verb)],
    (typed, button) => (button === 'check' ? check(typed) : submit(typed)),
    ({ values }) => dryRun({ ...blanks, ...values }),
  );
  element.addEventListener('input', () => {
    edits++;
    fill(report, invitation);
  });
  return { element, view: h('div', { class: 'beside' }, h('div', { class: 'card' }, element), card('Dry run', report)) };
}
