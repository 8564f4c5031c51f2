// The pages that make a submission: from a repo, as a blend, from an endpoint, or from an earlier one.
import { idempotent, mutate, request } from '../../api/client.js';
import { FORMAT, PARAMS, STARTED } from '../../api/fragments.js';
import { h } from '../../ui/dom.js';
import { fields, form } from '../../ui/form.js';
import { heading, submissionName, tabs } from '../../ui/parts.js';
import { missing } from '../../ui/states.js';
import { ENDPOINT, ENDPOINT_NAMES, ENDPOINT_SAMPLING, MEMBERS, NAMES, NO_STOPPING_WORDS } from './fields.js';
import { inputOf, resubmitInputOf, valuesOf } from './input.js';
import { RESUBMIT, group, modelForm } from './model.js';

/** @import { Context } from '../../routes.js' */
/** @import { Child } from '../../ui/dom.js' */
/** @import { Reading, Values } from '../../ui/form.js' */

const CREATE_BLEND = /* GraphQL */ `mutation CreateBlend($input: BlendCreateInput!) { blendCreate(input: $input) { ...Started } } ${STARTED}`;
const CREATE_ENDPOINT = /* GraphQL */ `mutation CreateEndpoint($input: EndpointCreateInput!) { endpointCreate(input: $input) { ...Started } } ${STARTED}`;
const ORIGIN = /* GraphQL */ `
  query Origin($slug: String!) {
    submission(slug: $slug) {
      slug kind private modelName displayName modelGroup modelRepo revision subfolder ggufFile quantization warnings
      rewardModel rewardLabel rewardDirection rewardEndToken rewardTokens
      generationParams { ...Params } formatter { ...Format } rewardFormatter { ...Format }
    }
  }
  ${PARAMS} ${FORMAT}`;

/** No sampling setting can be this. */
const OUT_OF_RANGE = -999_999;

/** @param {string} mutation @param {AbortSignal} signal @param {Child[]} content @param {(values: Values) => object} [input] */
function plainForm(mutation, signal, content, input = inputOf) {
  const withKey = idempotent();

  /** @param {Values} values */
  async function submit(values) {
    const { submission } = await mutate(mutation, withKey(input(values)), { signal });
    location.hash = `#/submissions/${submission.slug}`;
  }

  /** An endpoint has no dry run. With its mistyped numbers out of range it is sure to be refused, for all its faults. @param {Reading} reading */
  async function review({ values, faults }) {
    const standIns = faults.map(({ field }) => [field, field?.startsWith('generationParams.') ? OUT_OF_RANGE : '']);
    if (standIns.some(([, value]) => value === OUT_OF_RANGE)) await mutate(mutation, input({ ...values, ...Object.fromEntries(standIns) }), { signal });
  }

  return h('div', { class: 'beside' }, h('div', { class: 'card' }, form(content, h('button', { class: 'primary' }, 'Submit'), submit, review)));
}

/** @param {boolean} open @param {Values} [values] */
const endpointSettings = (open, values) => [
  group('Sampling', open, fields([...ENDPOINT_SAMPLING, NO_STOPPING_WORDS], values)),
  group('Names and visibility', open, fields(ENDPOINT_NAMES, values)),
];

/** @type {Record<string, { lead: string, form: (signal: AbortSignal) => Child }>} */
const KINDS = {
  Model: { lead: 'It is downloaded, quantized, deployed and checked while you watch.', form: modelForm },
  Blend: {
    lead: 'Each reply of a blend comes from one of its members, drawn at random.',
    form: (signal) => plainForm(CREATE_BLEND, signal, [fields(MEMBERS), group('Names and visibility', true, fields(NAMES))]),
  },
  Endpoint: {
    lead: 'An OpenAI-compatible server that runs elsewhere.',
    form: (signal) => plainForm(CREATE_ENDPOINT, signal, [fields(ENDPOINT), endpointSettings(false)]),
  },
};

/** @param {Context} context */
export function submitPage({ query, viewer, signal }) {
  if (viewer?.role === 'FRONTEND') return missing('This key cannot submit', 'It is a frontend’s. Sign in with a developer’s or an admin’s key.');
  const offered = Object.keys(KINDS).filter((name) => name !== 'Endpoint' || viewer?.role === 'ADMIN');
  const chosen = offered.find((name) => name.toLowerCase() === query.get('kind')) ?? 'Model';
  const links = offered.map((name) => ({ name, href: `#/submit?kind=${name.toLowerCase()}`, current: name === chosen }));
  return [heading('Submit', KINDS[chosen].lead, tabs('Kinds of submission', links)), KINDS[chosen].form(signal)];
}

/** @param {Context} context */
export async function resubmitPage({ slug, signal }) {
  const { submission } = await request(ORIGIN, { slug }, { signal });
  if (!submission?.warnings || !['BASIC', 'ENDPOINT'].includes(submission.kind)) return missing('Nothing to resubmit', `You have no model or endpoint named ${slug}.`);
  if (submission.kind === 'ENDPOINT') {
    return [
      heading('Resubmit', ['A new submission from ', submissionName(submission), ', with the same address, model and key.']),
      plainForm(RESUBMIT, signal, endpointSettings(true, valuesOf(submission)), (values) => resubmitInputOf(submission, values)),
    ];
  }
  const lead = ['A new submission from ', submissionName(submission), submission.revision ? ', at the same commit. Weights that exist are not built again.' : '.'];
  return [heading('Resubmit', lead), modelForm(signal, submission)];
}
