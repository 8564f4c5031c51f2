// All submissions, a page at a time, under filters that the address keeps.
import { nodesOf, request } from '../api/client.js';
import { fill, h } from '../ui/dom.js';
import { filterBar } from '../ui/filters.js';
import { count, plural, words } from '../ui/format.js';
import { badge, heading, submissionLink, table, time } from '../ui/parts.js';
import { empty, problem } from '../ui/states.js';

/** @import { Connection, Submission } from '../api/types.js' */
/** @import { Context } from '../routes.js' */
/** @import { Column } from '../ui/parts.js' */

const SUBMISSIONS = /* GraphQL */ `
  query Submissions($after: Cursor, $developer: String, $where: SubmissionWhereInput) {
    submissions(after: $after, developer: $developer, where: $where) {
      totalCount
      pageInfo { hasNextPage endCursor }
      edges { node { slug displayName kind status private unlisted modelSize quantization createdAt developer { uid } leaderboardEntry { rating { value } } } }
    }
  }`;

const STATUSES = ['PENDING', 'DEPLOYED', 'PROTECTED', 'INACTIVE', 'FAILED', 'TORNDOWN'];

/** @type {Column<Submission>[]} */
const COLUMNS = [
  {
    title: 'Submission',
    class: 'name',
    cell: (s) => [submissionLink(s), (s.private || s.unlisted) && [' ', badge(s.private ? 'PRIVATE' : 'UNLISTED')], s.displayName !== s.slug && h('small', s.slug)],
  },
  { title: 'Status', cell: (s) => badge(s.status) },
  { title: 'Developer', class: 'wide', cell: (s) => s.developer.uid },
  { title: 'Model', class: 'wide', cell: (s) => (s.modelSize ? `${s.modelSize} · ${s.quantization}` : words(s.kind)) },
  { title: 'Rating', class: 'wide number', cell: (s) => s.leaderboardEntry && Math.round(s.leaderboardEntry.rating.value) },
  { title: 'Submitted', class: 'wide number', cell: (s) => time(s.createdAt) },
];

/** @param {URLSearchParams} filter */
function variablesOf(filter) {
  const [search, status] = [filter.get('search'), filter.get('status') ?? ''];
  return {
    developer: filter.get('developer'),
    where: {
      or: search ? [{ slugContainsFold: search }, { displayNameContainsFold: search }, { modelRepoEqualFold: search }] : undefined,
      statusIn: STATUSES.includes(status) ? [status] : undefined,
    },
  };
}

/** @param {Context} context */
export async function submissionsPage({ query, viewer, signal }) {
  const list = h('div', { class: 'card flush' });
  let filter = query;

  /** @param {Submission[]} earlier @param {string | null} after */
  async function load(earlier = [], after = null) {
    const asked = filter;
    try {
      /** @type {{ submissions: Connection<Submission> }} */
      const { submissions } = await request(SUBMISSIONS, { ...variablesOf(asked), after }, { signal });
      if (asked === filter) draw([...earlier, ...nodesOf(submissions)], submissions);
    } catch (error) {
      if (!signal.aborted && asked === filter) fill(list, problem(error, () => load(earlier, after)));
    }
  }

  /** @param {Submission[]} rows @param {Connection<Submission>} page */
  function draw(rows, { totalCount, pageInfo }) {
    if (!rows.length && String(filter)) return fill(list, empty('Nothing matches', h('p', 'Try a shorter search or another status.')));
    if (!rows.length) return fill(list, empty('No submissions yet', h('p', 'A submission is a Hugging Face repo with its sampling settings.')));
    fill(list,
      table('Submissions', COLUMNS, rows),
      h('div', { class: 'more' },
        h('span', { role: 'status' }, pageInfo.hasNextPage && `${count(rows.length)} of `, plural(totalCount, 'submission')),
        pageInfo.hasNextPage && h('button', { type: 'button', onclick: () => load(rows, pageInfo.endCursor) }, 'Show more'),
      ),
    );
  }

  const developers = [viewer?.uid, query.get('developer')].filter(Boolean).map((uid) => [uid, uid]);
  const filters = filterBar([
    { name: 'search', label: 'Search', placeholder: 'Name, slug or repo' },
    { name: 'status', label: 'Status', options: Object.fromEntries([['', 'Any'], ...STATUSES.map((status) => [status, words(status)])]) },
    ...(developers.length ? [{ name: 'developer', label: 'Developer', options: Object.fromEntries([['', 'Anyone'], ...developers]) }] : []),
  ], query, (changed) => {
    filter = changed;
    load();
  });

  await load();
  return [heading('Submissions', null, h('a', { class: 'button primary', href: '#/submit' }, 'Submit a model')), filters, list];
}
