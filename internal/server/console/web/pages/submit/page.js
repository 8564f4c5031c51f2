// The pages that make a submission: from a repo, as a blend, from an endpoint, or from an earlier one.
import { idempotent, mutate, request } from '../../api/client.js';
import { FORMAT, PARAMS, STARTED } from '../../api/fragments.js';
import { h } from '../../ui/dom.js';
import { fields, form } from '../../ui/form.js';
import { heading, submissionLink, tabs } from '../../ui/parts.js';
import { missing } from '../../ui/states.js';
import { ENDPOINT, MEMBERS, NAMES, NO_STOPPING_WORDS, SAMPLING } from './fields.js';
import { inputOf } from './input.js';
import { group, modelForm } from './model.js';

/** @import { Context } from '../../routes.js' */
/** @import { Child } from '../../ui/dom.js' */

const CREATE_BLEND = /* GraphQL */ `mutation CreateBlend($input: BlendCreateInput!) { blendCreate(input: $input) { ...Started } } ${STARTED}`;
const CREATE_ENDPOINT = /* GraphQL */ `mutation CreateEndpoint($input: EndpointCreateInput!) { endpointCreate(input: $input) { ...Started } } ${STARTED}`;
const ORIGIN = /* GraphQL */ `
  query Origin($slug: String!) {
    submission(slug: $slug) {
      slug kind private modelName displayName modelGroup modelRepo revision subfolder quantization warnings
      rewardModel rewardLabel rewardDirection rewardEndToken rewardTokens
      generationParams { ...Params } formatter { ...Format } rewardFormatter { ...Format }
    }
  }
  ${PARAMS} ${FORMAT}`;

/** @param {string} mutation @param {AbortSignal} signal @param {Child[]} content */
function plainForm(mutation, signal, ...content) {
  const withKey = idempotent();
  return h('div', { class: 'beside' }, h('div', { class: 'card' },
    form(content, h('button', { class: 'primary' }, 'Submit'), async (values) => {
      const { submission } = await mutate(mutation, withKey(inputOf(values)), { signal });
      location.hash = `#/submissions/${submission.slug}`;
    }),
  ));
}

/** @type {Record<string, { lead: string, form: (signal: AbortSignal) => Child }>} */
const KINDS = {
  Model: { lead: 'It is downloaded, quantized, deployed and checked while you watch.', form: modelForm },
  Blend: {
    lead: 'Each reply of a blend comes from one of its members, drawn at random.',
    form: (signal) => plainForm(CREATE_BLEND, signal, fields(MEMBERS), group('Names and visibility', true, fields(NAMES))),
  },
  Endpoint: {
    lead: 'An OpenAI-compatible server that runs elsewhere.',
    form: (signal) => plainForm(CREATE_ENDPOINT, signal,
      fields(ENDPOINT),
      group('Sampling', false, fields([...SAMPLING.filter(({ name }) => !/bestOf|topK|minP/.test(name)), NO_STOPPING_WORDS])),
      group('Names and visibility', false, fields(NAMES.filter(({ name }) => name !== 'modelName'))),
    ),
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
  if (!submission?.warnings || submission.kind !== 'BASIC') return missing('Nothing to resubmit', `You have no submission of a repo named ${slug}.`);
  const lead = ['A new submission from ', submissionLink(submission), ', at the same commit. Weights that exist are not built again.'];
  return [heading('Resubmit', lead), modelForm(signal, submission)];
}
