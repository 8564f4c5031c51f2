// Which submissions hold which weights. The API has this only from the submissions' side.
import { nodesOf, request } from '../../api/client.js';
import { h } from '../../ui/dom.js';
import { submissionLink } from '../../ui/parts.js';

/** @import { Deployment, Holders } from '../../api/operator-types.js' */
/** @import { Connection } from '../../api/types.js' */
/** @import { Context } from '../../routes.js' */

const HOLDS = /* GraphQL */ `
  query Holds($first: Int, $after: Cursor) {
    submissions(first: $first, after: $after, where: { statusIn: [PENDING, DEPLOYED, PROTECTED, INACTIVE, FAILED], kindIn: [BASIC, BLEND, ENDPOINT] }) {
      pageInfo { hasNextPage endCursor }
      edges { node { slug holds { role artifact { id } } } }
    }
  }`;

/** @type {Record<string, string>} */
const USES = { REWARD: ' (to rank)', JUDGE: ' (to judge)', BUILD: ' (as a build)' };

/** @param {Context} context */
export async function readHolders({ server, signal }) {
  /** @type {Holders} */
  const holders = {};
  for (let after = null, more = true; more; ) {
    /** @type {{ submissions: Connection<{ slug: string, holds: { role: string, artifact: { id: string } }[] }> }} */
    const { submissions } = await request(HOLDS, { first: server.limits.pageSize, after }, { signal });
    for (const { slug, holds } of nodesOf(submissions)) {
      for (const { role, artifact } of holds) (holders[artifact.id] ??= []).push({ slug, role });
    }
    ({ endCursor: after, hasNextPage: more } = submissions.pageInfo);
  }
  return holders;
}

/** The weights of an engine, and who keeps them. @param {Deployment} deployment @param {Holders} holders */
export function weightsCell({ artifact }, holders) {
  const links = holders[artifact.id]?.map(({ slug, role }, i) => [i > 0 && ', ', submissionLink({ slug }), USES[role]]);
  return [h('b', artifact.repo), ` ${artifact.quantization}`, h('small', links ? ['Held by ', links] : 'No submission holds it. A learned reward or a run may.')];
}
