// What can be done to a submission or a run. The server has the last word on each.
import { mutate } from '../../api/client.js';
import { ERRORS, STARTED } from '../../api/fragments.js';
import { isTeammate } from '../../api/roles.js';
import { ask } from '../../ui/dialog.js';
import { h } from '../../ui/dom.js';
import { buttonLink, primaryLink } from '../../ui/links.js';

/** @import { Submission, Viewer } from '../../api/types.js' */
/** @import { Field, Values } from '../../ui/form.js' */

/**
 * @typedef {object} Verb
 * @property {string} verb
 * @property {string} text
 * @property {string} mutation
 * @property {Field[]} [fields]
 * @property {(values: Values) => Promise<Values>} [prepare] Runs first, and returns the values that are left for the mutation.
 */

/** @type {Field} */
const HUB_TOKEN = { name: 'hubToken', label: 'Hub token', kind: 'secret', wide: true, hint: 'Only to replace the stored one.' };

/** @type {Field[]} */
const ENDPOINT_ACCESS = [
  { name: 'url', label: 'Base address', wide: true, hint: 'Only to replace the stored one. Another host needs its key too.' },
  { name: 'apiKey', label: 'Its key', kind: 'secret', wide: true, hint: 'Only to replace the stored one.' },
];

const UPDATE_ENDPOINT = /* GraphQL */ `mutation UpdateEndpoint($input: EndpointUpdateInput!) { endpointUpdate(input: $input) { ...Started } } ${STARTED}`;

/** @param {Submission} s */
const serving = (s) => ['DEPLOYED', 'PROTECTED'].includes(s.status);

/** @type {(Verb & { when: (submission: Submission, admin: boolean) => boolean, deploys?: boolean })[]} */
const VERBS = [
  {
    verb: 'Publish', when: (s) => s.private || s.unlisted,
    text: 'Everyone will see it, and it will take public battles. This cannot be undone.',
    mutation: /* GraphQL */ `mutation Publish($input: SubmissionPublishInput!) { submissionPublish(input: $input) { ...Started } } ${STARTED}`,
  },
  {
    verb: 'Measure', when: serving,
    text: 'The new result replaces the present one.',
    fields: [{ name: 'measurement', label: 'Measurement', wide: true, options: { PROFILE: 'Latency under load', SAFETY: 'Family-friendly score', EVALUATE: 'Judged scores' } }],
    mutation: /* GraphQL */ `mutation Measure($input: SubmissionMeasureInput!) { submissionMeasure(input: $input) { ...Started } } ${STARTED}`,
  },
  {
    verb: 'Build', when: (s) => serving(s) && s.kind === 'BASIC',
    text: 'Its weights are built in the quantization that the operator has set for a GPU vendor.',
    fields: [{ name: 'vendor', label: 'Vendor', wide: true, options: { NVIDIA: 'NVIDIA', AMD: 'AMD' } }],
    mutation: /* GraphQL */ `mutation Build($input: SubmissionBuildInput!) { submissionBuild(input: $input) { ...Started } } ${STARTED}`,
  },
  {
    verb: 'Set an alias', when: (s, admin) => serving(s) && admin,
    text: 'An alias can stand wherever a slug does, and its target is never retired.',
    fields: [{ name: 'name', label: 'Alias', required: true, wide: true, hint: 'Such as default. One that exists is moved here.' }],
    mutation: /* GraphQL */ `mutation SetAlias($input: AliasSetInput!) { aliasSet(input: $input) { userErrors { ...Errors } } } ${ERRORS}`,
  },
  {
    verb: 'Change the key or address', when: (s, admin) => s.kind === 'ENDPOINT' && admin,
    text: 'It keeps its slug and its rating.',
    fields: ENDPOINT_ACCESS,
    mutation: UPDATE_ENDPOINT,
  },
  {
    verb: 'Redeploy', when: (s) => ['INACTIVE', 'FAILED', 'TORNDOWN'].includes(s.status),
    text: 'It is deployed again, and keeps its slug and its rating.',
    deploys: true,
    mutation: /* GraphQL */ `mutation Redeploy($input: SubmissionRedeployInput!) { submissionRedeploy(input: $input) { ...Started } } ${STARTED}`,
  },
  {
    verb: 'Deactivate', when: (s) => s.status === 'DEPLOYED',
    text: 'It takes no more battles, and is torn down after the grace period.',
    mutation: /* GraphQL */ `mutation Deactivate($input: SubmissionDeactivateInput!) { submissionDeactivate(input: $input) { ...Started } } ${STARTED}`,
  },
  {
    verb: 'Tear down', when: (s) => ['DEPLOYED', 'INACTIVE', 'FAILED'].includes(s.status),
    text: 'Its engine and weights are freed, unless others share them. Its record, logs and rating stay.',
    mutation: /* GraphQL */ `mutation Teardown($input: SubmissionTeardownInput!) { submissionTeardown(input: $input) { ...Started } } ${STARTED}`,
  },
];

/** @type {Verb} */
export const CANCEL = {
  verb: 'Cancel the run',
  text: 'It ends at once. A canceled deploy leaves its submission failed.',
  mutation: /* GraphQL */ `mutation Cancel($input: RunCancelInput!) { runCancel(input: $input) { ...Started } } ${STARTED}`,
};

/** @type {Verb} */
export const RETRY = {
  verb: 'Retry',
  text: 'The run starts again. Weights that were stored are not built again.',
  mutation: /* GraphQL */ `mutation Retry($input: RunRetryInput!) { runRetry(input: $input) { ...Started } } ${STARTED}`,
};

/**
 * Has a verb that deploys ask for what the last deploy may have lacked. It takes a Hub token itself, but uses an
 * endpoint's key and address as they are stored.
 * @param {Verb} verb @param {Submission} submission @returns {Verb}
 */
export function withAccess(verb, { kind, slug }) {
  if (kind !== 'ENDPOINT') return { ...verb, fields: kind === 'BASIC' ? [HUB_TOKEN] : [] };
  /** @param {Values} values */
  async function prepare(values) {
    if (Object.keys(values).length) await mutate(UPDATE_ENDPOINT, { submission: slug, ...values });
    return {};
  }
  return { ...verb, fields: ENDPOINT_ACCESS, prepare };
}

/** @param {Verb} verb @param {object} target The input that names what it is done to. @param {() => unknown} refresh */
export function verbButton(verb, target, refresh) {
  const onclick = () => ask({ ...verb, title: verb.verb }, async (values) => {
    await mutate(verb.mutation, { ...target, ...(await verb.prepare?.(values) ?? values) });
    refresh();
  });
  return h('button', { type: 'button', onclick }, verb.verb);
}

/** @param {Submission} s @param {Viewer | null} viewer @param {() => unknown} refresh */
export function verbButtons(s, viewer, refresh) {
  const admin = viewer?.role === 'ADMIN';
  const own = (admin || viewer?.uid === s.developer.uid) && !viewer?.voter && s.kind !== 'IMPORTED';
  const shared = isTeammate(viewer, s.developer);
  return [
    (serving(s) || ((own || shared) && s.status === 'INACTIVE')) && primaryLink(`#/chat/${s.slug}`, 'Chat'),
    (own ? ['BASIC', 'ENDPOINT'].includes(s.kind) : shared && s.kind === 'BASIC') && buttonLink(`#/submissions/${s.slug}/resubmit`, 'Resubmit'),
    own && VERBS.filter((verb) => verb.when(s, admin)).map((verb) => verbButton(verb.deploys ? withAccess(verb, s) : verb, { submission: s.slug }, refresh)),
  ];
}
