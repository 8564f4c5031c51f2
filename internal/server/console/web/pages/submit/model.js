// The form for a repo, new or resubmitted, with its dry run.
import { idempotent, mutate } from '../../api/client.js';
import { ERRORS, STARTED } from '../../api/fragments.js';
import { fill, h } from '../../ui/dom.js';
import { fields, flattened, form, nested, readValues } from '../../ui/form.js';
import { card, note } from '../../ui/parts.js';
import { loading } from '../../ui/states.js';
import { NAMES, REPO, REWARD, SAMPLING, WEIGHTS } from './fields.js';
import { formatterFields } from './formatter.js';
import { REPORT, reportView } from './report.js';

/** @import { Submission } from '../../api/types.js' */
/** @import { Child } from '../../ui/dom.js' */
/** @import { Values } from '../../ui/form.js' */

const CHECK = /* GraphQL */ `
  mutation Check($input: SubmissionInput!) { submissionCheck(input: $input) { report { ...Report } userErrors { ...Errors } } }
  ${REPORT} ${ERRORS}`;
const CREATE = /* GraphQL */ `mutation Create($input: SubmissionInput!) { submissionCreate(input: $input) { ...Started } } ${STARTED}`;
const RESUBMIT = /* GraphQL */ `mutation Resubmit($input: SubmissionResubmitInput!) { submissionResubmit(input: $input) { ...Started } } ${STARTED}`;

export const DEFAULTS = { 'generationParams.stoppingWords': ['\n'] };

/** @param {string} title @param {boolean} open @param {Child[]} children */
export const group = (title, open, ...children) => h('details', { class: 'group', open }, h('summary', title), children);

/** A name that is only its default stays empty, so that the new submission gets its own. @param {Submission} s @returns {Values} */
const valuesOf = (s) => ({
  modelRepo: s.modelRepo, subfolder: s.subfolder, quantization: s.quantization, private: s.private, modelGroup: s.modelGroup,
  modelName: s.modelName === s.slug ? null : s.modelName,
  displayName: s.displayName === s.modelName ? null : s.displayName,
  rewardRepo: s.rewardModel, rewardTokens: s.rewardTokens,
  ...flattened('generationParams', s.generationParams),
});

/** What `submissionResubmit` needs. A text that was emptied is sent as empty, since what is left out stays. @param {Values} before @param {Values} after */
function changes(before, after) {
  const emptied = ['subfolder', 'displayName', 'modelName', 'modelGroup', 'rewardRepo'].filter((name) => name in before && !(name in after));
  // A new preset replaces all the old templates, so those shown under it are all meant.
  const underNewPreset = (/** @type {string} */ path) => `${path.split('.')[0]}.preset` in after;
  const changed = Object.entries(after).filter(([path, value]) => underNewPreset(path) || JSON.stringify(value) !== JSON.stringify(before[path]));
  return Object.fromEntries([...emptied.map((name) => [name, '']), ...changed]);
}

/** @param {AbortSignal} signal @param {Submission} [origin] */
export function modelForm(signal, origin) {
  const values = origin ? valuesOf(origin) : DEFAULTS;
  const withKey = idempotent();
  const invitation = note('Check runs every test of a real submission, and shows the sizes and the prompt. It moves no weights and stores nothing.');
  const report = h('div', { class: 'slot' }, invitation);

  /** @param {Values} typed */
  async function check(typed) {
    const pinned = origin && typed.modelRepo === origin.modelRepo ? { revision: origin.revision } : {};
    fill(report, loading('Reading the repo'));
    try {
      const payload = await mutate(CHECK, nested({ ...pinned, ...typed }), { signal });
      fill(report, reportView(payload.report));
      report.parentElement?.scrollIntoView({ block: 'nearest' });
    } catch (error) {
      fill(report, invitation);
      throw error;
    }
  }

  /** @param {Values} typed */
  async function submit(typed) {
    const input = withKey(nested(origin ? { submission: origin.slug, ...changes(initial, typed) } : typed));
    const { submission } = await mutate(origin ? RESUBMIT : CREATE, input, { signal });
    location.hash = `#/submissions/${submission.slug}`;
  }

  const element = form(
    [
      fields(REPO, values),
      group('Sampling', true, fields(SAMPLING, values)),
      group('Names and visibility', false, fields(NAMES, values)),
      group('Weights and access', false, fields(WEIGHTS, values)),
      group('Prompt format', false, formatterFields('formatter', 'By the model’s vocabulary', origin?.formatter)),
      group('Reward model', false, fields(REWARD, values), formatterFields('rewardFormatter', 'Bare messages', origin?.rewardFormatter)),
    ],
    // Enter presses the first, which is the one that changes nothing.
    [h('button', { value: 'check' }, 'Check'), h('button', { class: 'primary' }, origin ? 'Resubmit' : 'Submit')],
    (typed, button) => (button === 'check' ? check(typed) : submit(typed)),
  );
  const initial = origin ? readValues(element) : {};
  element.addEventListener('input', () => fill(report, invitation));
  return h('div', { class: 'beside' }, h('div', { class: 'card' }, element), card('Dry run', report));
}
