// What keeps the weights of an engine.
import { h } from '../../ui/dom.js';
import { count, words } from '../../ui/format.js';
import { submissionLink } from '../../ui/parts.js';

/** @import { Deployment } from '../../api/operator-types.js' */

export const WEIGHTS = /* GraphQL */ `
  fragment Weights on Artifact {
    repo quantization bytes
    holders { count holds { role submission { slug } } rewards { slug } runs { kind } }
  }`;

/** @type {Record<string, string>} */
const USES = { REWARD: ' (to rank)', JUDGE: ' (to judge)', BUILD: ' (as a build)' };

/** @param {Deployment} deployment */
export function weightsCell({ artifact: { repo, quantization, holders } }) {
  const named = [
    ...holders.holds.map(({ role, submission }) => [submissionLink(submission), USES[role]]),
    ...holders.rewards.map(({ slug }) => [h('a', { href: `#/rewards/${slug}` }, slug), ' (as its backbone)']),
    ...holders.runs.map(({ kind }) => `a run (${words(kind).toLowerCase()})`),
  ];
  const more = holders.count > named.length && ` and ${count(holders.count - named.length)} more`;
  const heldBy = named.length ? ['Held by ', named.map((one, i) => [i > 0 && ', ', one]), more] : 'Nothing holds it, so it is being removed.';
  return [h('b', repo), ` ${quantization}`, h('small', heldBy)];
}
