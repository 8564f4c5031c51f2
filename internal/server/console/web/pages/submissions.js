// All submissions, live, a page at a time, under filters that the address keeps.
import { followChanges } from '../api/changes.js';
import { nodesOf, request } from '../api/client.js';
import { searchFilters } from '../api/search.js';
import { fill, h, slot } from '../ui/dom.js';
import { filterBar } from '../ui/filters.js';
import { count, plural, words } from '../ui/format.js';
import { primaryLink } from '../ui/links.js';
import { badge, heading, submissionLink, table, time } from '../ui/parts.js';
import { reloader } from '../ui/reload.js';
import { empty, liveMark, problem } from '../ui/states.js';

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

/** @typedef {{ rows: Submission[], totalCount: number, more: boolean, filtered: boolean }} Listing */

/** @param {Listing} listing @param {() => void} showMore */
function listView({ rows, totalCount, more, filtered }, showMore) {
  if (!rows.length && filtered) return empty('Nothing matches', h('p', 'Try a shorter search or another status.'));
  if (!rows.length) return empty('No submissions yet', h('p', 'A submission is a Hugging Face repo with its sampling settings.'));
  return [
    table('Submissions', COLUMNS, rows),
    h('div', { class: 'more' },
      h('span', { role: 'status' }, more && `${count(rows.length)} of `, plural(totalCount, 'submission')),
      more && h('button', { type: 'button', onclick: showMore }, 'Show more'),
    ),
  ];
}

/** @param {Context} context */
export async function submissionsPage({ query, viewer, signal }) {
  const live = liveMark();
  let filter = query;
  let pages = 1;

  const list = slot((/** @type {Listing} */ listing) => h('div', { class: 'card flush' }, listView(listing, () => {
    pages++;
    load();
  })));

  /** Reads all the pages that are shown, since any of their rows may have changed. @returns {Promise<Listing>} */
  async function read() {
    const [text, status, developer, filtered] = [filter.get('search'), filter.get('status') ?? '', filter.get('developer'), Boolean(String(filter))];
    const where = { and: text ? searchFilters(text) : undefined, statusIn: STATUSES.includes(status) ? [status] : undefined };
    const rows = [];
    for (let page = 1, after = null; ; page++) {
      /** @type {{ submissions: Connection<Submission> }} */
      const { submissions } = await request(SUBMISSIONS, { developer, where, after }, { signal });
      rows.push(...nodesOf(submissions));
      const { hasNextPage: more, endCursor } = submissions.pageInfo;
      if (!more || page >= pages) return { rows, totalCount: submissions.totalCount, more, filtered };
      after = endCursor;
    }
  }

  const { trouble, refresh: load } = reloader(signal, read, list.update);
  const developers = [viewer?.uid, ...(viewer?.teammates ?? []).map(({ uid }) => uid), query.get('developer')].filter(Boolean).map((uid) => [uid, uid]);
  const filters = filterBar([
    { name: 'search', label: 'Search', placeholder: 'Name, slug or repo' },
    { name: 'status', label: 'Status', options: Object.fromEntries([['', 'Any'], ...STATUSES.map((status) => [status, words(status)])]) },
    ...(developers.length ? [{ name: 'developer', label: 'Developer', options: Object.fromEntries([['', 'Anyone'], ...developers]) }] : []),
  ], query, (changed) => {
    filter = changed;
    pages = 1;
    load();
  });

  await load();
  /** @param {unknown} error */
  function onError(error) {
    live.ended();
    fill(trouble, problem(error));
  }
  followChanges(load, { signal, onConnected: live.connected, onLost: live.lost, onError });
  return [heading('Submissions', live.element, primaryLink('#/submit', 'Submit a model')), filters, trouble, list.element];
}
