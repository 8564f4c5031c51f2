// The pages that make a submission: from a repo, as a blend, from an endpoint, or from an earlier one.
import { request } from '../../api/client.js';
import { FORMAT, PARAMS, STARTED } from '../../api/fragments.js';
import { h } from '../../ui/dom.js';
import { fields, form, group } from '../../ui/form.js';
import { heading, submissionName, tabs } from '../../ui/parts.js';
import { missing } from '../../ui/states.js';
import { submitter } from './checked-form.js';
import { endpointForm } from './endpoint.js';
import { MEMBERS, NAMES } from './fields.js';
import { inputOf } from './input.js';
import { modelForm } from './model.js';

/** @import { Context } from '../../routes.js' */
/** @import { Child } from '../../ui/dom.js' */

const CREATE_BLEND = /* GraphQL */ `mutation CreateBlend($input: BlendCreateInput!) { blendCreate(input: $input) { ...Started } } ${STARTED}`;
const ORIGIN = /* GraphQL */ `
  query Origin($slug: String!) {
    submission(slug: $slug) {
      slug kind private unlisted modelName displayName modelGroup modelRepo revision subfolder ggufFile quantization warnings
      rewardModel rewardLabel rewardDirection rewardEndToken rewardTokens
      generationParams { ...Params } formatter { ...Format } rewardFormatter { ...Format }
    }
  }
  ${PARAMS} ${FORMAT}`;

/** @param {AbortSignal} signal */
function blendForm(signal) {
  const submit = submitter(CREATE_BLEND, signal);
  const content = [fields(MEMBERS), group('Names and visibility', true, fields(NAMES))];
  return h('div', { class: 'beside' }, h('div', { class: 'card' }, form(content, h('button', { class: 'primary' }, 'Submit'), (values) => submit(inputOf(values)))));
}

/** @type {Record<string, { lead: string, form: (signal: AbortSignal) => Child }>} */
const KINDS = {
  Model: { lead: 'It is downloaded, quantized, deployed and checked while you watch.', form: modelForm },
  Blend: { lead: 'Each reply of a blend comes from one of its members, drawn at random.', form: blendForm },
  Endpoint: { lead: 'An OpenAI-compatible server that runs elsewhere.', form: endpointForm },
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
      endpointForm(signal, submission),
    ];
  }
  const lead = ['A new submission from ', submissionName(submission), submission.revision ? ', at the same commit. Weights that exist are not built again.' : '.'];
  return [heading('Resubmit', lead), modelForm(signal, submission)];
}
