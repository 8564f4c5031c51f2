import { request } from '../../api/client.js';
import { shareFigures } from '../../charts/share.js';
import { h } from '../../ui/dom.js';
import { count, percent } from '../../ui/format.js';
import { primaryLink } from '../../ui/links.js';
import { nothingMatches, pagedList } from '../../ui/list.js';
import { badge, heading, table, time } from '../../ui/parts.js';
import { empty } from '../../ui/states.js';

/** @import { LearnedReward } from '../../api/result-types.js' */
/** @import { Context } from '../../routes.js' */
/** @import { Column } from '../../ui/parts.js' */

const REWARDS = /* GraphQL */ `
  query Rewards($after: Cursor, $name: String) {
    rewards(after: $after, name: $name) {
      totalCount
      pageInfo { hasNextPage endCursor }
      edges { node { slug status createdAt numPairs developer { uid } accuracy { value low high } baselines { name accuracy { value } } } }
    }
  }`;

/** @param {LearnedReward} reward */
function bestBaseline({ baselines }) {
  const [best] = baselines.toSorted((a, b) => b.accuracy.value - a.accuracy.value);
  return best && [percent(best.accuracy.value), h('small', best.name)];
}

/** @type {Column<LearnedReward>[]} */
const COLUMNS = [
  { title: 'Reward', class: 'name', cell: (r) => [h('a', { href: `#/rewards/${r.slug}` }, r.slug), ' ', badge(r.status), h('small', r.developer.uid)] },
  { title: 'Accuracy', class: 'number', cell: (r) => r.accuracy && shareFigures(r.accuracy) },
  { title: 'Best baseline', class: 'number wide', cell: bestBaseline },
  { title: 'Pairs', class: 'number wide', cell: (r) => count(r.numPairs) },
  { title: 'Asked for', class: 'number wide', cell: (r) => time(r.createdAt) },
];

/** @param {Context} context */
export async function rewardsPage(context) {
  const list = await pagedList(context, {
    noun: 'version',
    filters: [{ name: 'name', label: 'Name', placeholder: 'The whole name, without _v1' }],
    read: async ({ name }, after) => (await request(REWARDS, { after, name }, { signal: context.signal })).rewards,
    draw: (/** @type {LearnedReward[]} */ rows) => table('Learned rewards', COLUMNS, rows),
    nothing: (filtered) => (filtered ? nothingMatches() : empty('No learned rewards yet', h('p', 'Train one on votes, likes, edits and retries, or on a file of pairs.'))),
    changing: (reward) => reward.status === 'TRAINING',
  });
  return [heading('Learned rewards', 'They rank a submission’s candidates as your users would.', primaryLink('#/rewards/new', 'Train a reward')), list.content];
}
