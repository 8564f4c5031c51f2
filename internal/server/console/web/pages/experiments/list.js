import { request } from '../../api/client.js';
import { h } from '../../ui/dom.js';
import { count, words } from '../../ui/format.js';
import { primaryLink } from '../../ui/links.js';
import { nothingMatches, pagedList } from '../../ui/list.js';
import { badge, heading, table, time } from '../../ui/parts.js';
import { empty } from '../../ui/states.js';
import { kindOf, titleOf, verdictOf } from './summary.js';

/** @import { Experiment } from '../../api/result-types.js' */
/** @import { Context } from '../../routes.js' */
/** @import { Column } from '../../ui/parts.js' */

const EXPERIMENTS = /* GraphQL */ `
  query Experiments($after: Cursor, $statusIn: [ABTestStatus!]) {
    experiments(after: $after, statusIn: $statusIn) {
      totalCount
      pageInfo { hasNextPage endCursor }
      edges { node { id status createdAt finishedAt numBattles numVoters incumbent { slug } winner { slug } comparison { id } arms { submission { slug } } } }
    }
  }`;

const UNDER_WAY = ['QUEUED', 'PREPARING', 'RUNNING'];
const STATUSES = Object.fromEntries([['', 'Any'], ['open', 'Under way'], ...['FINISHED', 'CANCELED', 'FAILED'].map((status) => [status, words(status)])]);

/** @type {Column<Experiment>[]} */
const COLUMNS = [
  {
    title: 'Experiment', class: 'name',
    cell: (e) => [h('a', { href: `#/experiments/${e.id}` }, titleOf(e)), h('small', kindOf(e), e.status === 'FINISHED' && ` · ${verdictOf(e)}`)],
  },
  { title: 'Status', cell: (e) => badge(e.status) },
  { title: 'Battles', class: 'number wide', cell: (e) => count(e.numBattles) },
  { title: 'Asked for', class: 'number wide', cell: (e) => time(e.createdAt) },
];

/** @param {Context} context */
export async function experimentsPage(context) {
  const list = await pagedList(context, {
    noun: 'experiment',
    filters: [{ name: 'status', label: 'Status', options: STATUSES }],
    async read({ status }, after) {
      const statusIn = status === 'open' ? UNDER_WAY : status && [status];
      return (await request(EXPERIMENTS, { after, statusIn }, { signal: context.signal })).experiments;
    },
    draw: (/** @type {Experiment[]} */ rows) => table('Experiments', COLUMNS, rows),
    nothing: (filtered) => (filtered ? nothingMatches() : empty('No experiments yet', h('p', 'Challengers meet an incumbent until one of them is shown to be better.'))),
    changing: (experiment) => !experiment.finishedAt,
  });
  return [heading('Experiments', 'A/B tests, and searches for better settings.', primaryLink('#/experiments/new', 'Start an experiment')), list.content];
}
