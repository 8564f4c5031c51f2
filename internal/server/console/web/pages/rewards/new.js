// The form that trains a reward.
import { ApiError, mutate } from '../../api/client.js';
import { upload } from '../../api/files.js';
import { ERRORS } from '../../api/fragments.js';
import { h } from '../../ui/dom.js';
import { fileField } from '../../ui/file-field.js';
import { field, fields, form, group } from '../../ui/form.js';
import { heading } from '../../ui/parts.js';
import { SIGNALS } from './signals.js';

/** @import { Context } from '../../routes.js' */
/** @import { Field, Values } from '../../ui/form.js' */

const TRAIN = /* GraphQL */ `mutation Train($input: RewardTrainInput!) { rewardTrain(input: $input) { reward { slug } userErrors { ...Errors } } } ${ERRORS}`;

/** @type {Field[]} */
const METHOD = [
  { name: 'backbone', label: 'Backbone', wide: true, placeholder: 'HuggingFaceTB/SmolLM2-135M-Instruct', hint: 'The model whose states it reads, or none for style only.' },
  { name: 'layers', label: 'Layers', kind: 'integer', hint: 'Three fifths by default.' },
  { name: 'baseline', label: 'Present reward', wide: true, hint: 'A learned reward or a submission of yours, to measure on the same pairs.' },
];

/** Returns a function that gives a file's id. It sends a file once, however often the form is refused. @param {AbortSignal} signal */
function pairsUploader(signal) {
  /** @type {WeakMap<File, string>} */
  const ids = new WeakMap();
  return async (/** @type {File} */ file) => {
    try {
      if (!ids.has(file)) ids.set(file, (await upload('rewards/pairs', file, signal)).id);
      return ids.get(file);
    } catch (error) {
      throw error instanceof ApiError ? new ApiError(error.faults.map((fault) => ({ ...fault, field: 'pairsFile' }))) : error;
    }
  };
}

/** @param {Context} context */
export function newRewardPage({ query, signal }) {
  const boxes = Object.keys(SIGNALS).map((value) => h('input', { type: 'checkbox', value, checked: true }));
  const pairs = fileField({ name: 'pairsFile', label: 'A file of pairs', hint: 'JSON Lines or JSON, with a chosen and a rejected reply in each. It is taken too.' });
  const since = field({ name: 'since', label: 'Only from', hint: 'A day, in your time zone.' });
  since.querySelector('input')?.setAttribute('type', 'date');
  const idOf = pairsUploader(signal);

  /** @param {Values} values */
  async function train(values) {
    const file = pairs.file();
    const { reward } = await mutate(TRAIN, {
      ...values,
      signals: boxes.filter((box) => box.checked).map((box) => box.value),
      since: values.since && new Date(`${values.since}T00:00`),
      pairsFile: file && (await idOf(file)),
    }, { signal });
    location.hash = `#/rewards/${reward.slug}`;
  }

  return [
    heading('Train a reward', 'It learns which of two replies people prefer, and is kept if it beats chance on pairs that it has not seen.'),
    h('div', { class: 'card form-page' }, form([
      field({ name: 'name', label: 'Name', required: true, hint: 'Training under the same name makes its next version.' }, query.get('name')),
      pairs.element,
      group('The server’s pairs', true,
        h('div', { class: 'fields' }, boxes.map((box) => h('label', { class: 'check' }, box, SIGNALS[box.value]))),
        h('div', { class: 'fields' }, field({ name: 'submission', label: 'Only of', hint: 'A submission’s slug.' }), since),
      ),
      group('Method', false, fields(METHOD)),
    ], h('button', { class: 'primary' }, 'Train'), train)),
  ];
}
