import { request } from '../../api/client.js';
import { h } from '../../ui/dom.js';
import { count } from '../../ui/format.js';
import { primaryLink } from '../../ui/links.js';
import { pagedList } from '../../ui/list.js';
import { badge, heading, table, time } from '../../ui/parts.js';
import { empty } from '../../ui/states.js';
import { judgeOf, statusOf, titleOf } from './summary.js';

/** @import { Comparison } from '../../api/result-types.js' */
/** @import { Context } from '../../routes.js' */
/** @import { Column } from '../../ui/parts.js' */

const COMPARISONS = /* GraphQL */ `
  query Comparisons($after: Cursor) {
    comparisons(after: $after) {
      totalCount
      pageInfo { hasNextPage endCursor }
      edges { node { id createdAt judge judgeName numMatches numJudged run { status finishedAt } submissions { slug } } }
    }
  }`;

/** @type {Column<Comparison>[]} */
const COLUMNS = [
  { title: 'Comparison', class: 'name', cell: (c) => [h('a', { href: `#/comparisons/${c.id}` }, titleOf(c)), h('small', `Judge: ${judgeOf(c)}`)] },
  { title: 'Status', cell: (c) => badge(statusOf(c)) },
  { title: 'Judged', class: 'number wide', cell: (c) => (c.numMatches ? `${count(c.numJudged)} of ${count(c.numMatches)}` : null) },
  { title: 'Started', class: 'number wide', cell: (c) => time(c.createdAt) },
];

/** @param {Context} context */
export async function comparisonsPage(context) {
  const list = await pagedList(context, {
    noun: 'comparison',
    read: async (_, after) => (await request(COMPARISONS, { after }, { signal: context.signal })).comparisons,
    draw: (/** @type {Comparison[]} */ rows) => table('Comparisons', COLUMNS, rows),
    nothing: () => empty('No comparisons yet', h('p', 'Two to eight of your submissions answer the same conversations, and you or a model judge the replies.')),
    changing: (comparison) => !comparison.run.finishedAt,
  });
  return [heading('Comparisons', 'Private tournaments, which never touch the leaderboard.', primaryLink('#/comparisons/new', 'Compare submissions')), list.content];
}
