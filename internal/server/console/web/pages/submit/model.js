// The form for a repo, new or resubmitted, with its dry run.
import { ApiError, mutate } from '../../api/client.js';
import { ERRORS, STARTED } from '../../api/fragments.js';
import { fields, group, readFields } from '../../ui/form.js';
import { note } from '../../ui/parts.js';
import { checkedForm, submitter } from './checked-form.js';
import { NAMES, NO_STOPPING_WORDS, REPO, REWARD, SAMPLING, WEIGHTS } from './fields.js';
import { formatterFields } from './formatter.js';
import { inputOf, resubmitInputOf, valuesOf } from './input.js';
import { REPORT, reportView } from './report.js';

/** @import { Submission } from '../../api/types.js' */
/** @import { Values } from '../../ui/form.js' */

const CHECK = /* GraphQL */ `
  mutation Check($input: SubmissionInput!) { submissionCheck(input: $input) { report { ...Report } userErrors { ...Errors } } }
  ${REPORT} ${ERRORS}`;
const CHECK_RESUBMIT = /* GraphQL */ `
  mutation CheckResubmit($input: SubmissionResubmitInput!) { submissionResubmitCheck(input: $input) { report { ...Report } userErrors { ...Errors } } }
  ${REPORT} ${ERRORS}`;
const CREATE = /* GraphQL */ `mutation Create($input: SubmissionInput!) { submissionCreate(input: $input) { ...Started } } ${STARTED}`;
export const RESUBMIT = /* GraphQL */ `mutation Resubmit($input: SubmissionResubmitInput!) { submissionResubmit(input: $input) { ...Started } } ${STARTED}`;

/** @param {AbortSignal} signal @param {Submission} [origin] */
export function modelForm(signal, origin) {
  const values = origin ? valuesOf(origin) : {};
  /** The dry run and the real one get the same. @param {Values} typed */
  const input = (typed) => (origin ? resubmitInputOf(origin, typed) : inputOf(typed));
  const submit = submitter(origin ? RESUBMIT : CREATE, signal);

  /** @param {Values} typed */
  const dryRun = async (typed) => (await mutate(origin ? CHECK_RESUBMIT : CHECK, input(typed), { signal })).report;
  /** Reads only the fields that the templates depend on, so that a mistake elsewhere does not withhold them. @param {string[]} names */
  const dryRunOf = (names) => async () => {
    const { values } = readFields(element);
    if (!values.modelRepo) throw new ApiError([{ code: 'INVALID_INPUT', message: 'These templates come from the model. Fill in its repo first, or choose a preset.' }]);
    return /** @type {Record<string, any>} */ (await dryRun(Object.fromEntries(Object.entries(values).filter(([name]) => names.includes(name)))));
  };
  const source = [...REPO, ...WEIGHTS].map(({ name }) => name);
  const format = formatterFields('formatter', 'By default the model’s own chat template, or else the preset that suits its vocabulary.', origin?.formatter,
    dryRunOf([...source, 'formatter.preset']));
  const rewardFormat = formatterFields('rewardFormatter', 'By default one that suits the classifier, which Check shows.', origin?.rewardFormatter,
    dryRunOf([...source, ...REWARD.map(({ name }) => name), 'rewardFormatter.preset']));

  const { element, view } = checkedForm(
    [
      fields(REPO, values),
      group('Sampling', true, fields([...SAMPLING, NO_STOPPING_WORDS], values)),
      group('Names and visibility', false, fields(NAMES, values)),
      group('Weights and access', false, origin && note('With the same repo and no revision, it keeps its commit, and an adapter its base. With no token, it keeps yours.'), fields(WEIGHTS, values)),
      group('Prompt format', false, format.content),
      group('Reward model', false, fields(REWARD, values), rewardFormat.content),
    ],
    {
      verb: origin ? 'Resubmit' : 'Submit',
      promise: 'Check runs every test of a real submission, and shows the sizes and the prompt. It moves no weights and stores nothing.',
      blanks: { modelRepo: '' },
      dryRun: async (typed) => reportView(await dryRun(typed)),
      submit: (typed) => submit(input(typed)),
    },
  );
  /** @param {string} name */
  const control = (name) => /** @type {HTMLInputElement} */ (element.elements.namedItem(name));
  format.follow(control('modelRepo'));
  rewardFormat.follow(control('rewardRepo'));
  // The place of a model in one repo says nothing of another.
  control('modelRepo').addEventListener('input', () => {
    if (origin) for (const name of ['subfolder', 'ggufFile']) control(name).value = '';
  });
  // How one classifier is read says nothing of another.
  control('rewardRepo').addEventListener('input', () => {
    if (origin) for (const name of ['rewardLabel', 'rewardDirection', 'rewardEndToken']) control(name).value = '';
  });
  return view;
}
