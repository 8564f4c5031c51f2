// Searches submissions by all their names. The API's filters look for text only in slugs and display names, and a long
// repo is cut in its slug, so the names of the newest are read once and searched here.
import { nodesOf, request } from './client.js';

/** @import { Connection, Submission } from './types.js' */

const NAMES = /* GraphQL */ `
  query Names($first: Int!, $after: Cursor) {
    submissions(first: $first, after: $after) {
      totalCount
      pageInfo { hasNextPage endCursor }
      edges { node { slug displayName modelName modelRepo } }
    }
  }`;

const MOST_NAMES = 5000;

/** As on the leaderboard, letter case, spaces and punctuation do not count. @param {string | null} text */
const searchable = (text) => (text ?? '').toLowerCase().replace(/[\s\p{P}]/gu, '');

/** Returns a function that gives the filters of which a submission must match one. @param {number} pageSize @param {AbortSignal} signal */
export function submissionSearch(pageSize, signal) {
  /** @type {{ total: number, rows: { slug: string, text: string }[] }} */
  let known = { total: 0, rows: [] };

  /** @param {number} first @param {string | null} after @returns {Promise<Connection<Submission>>} */
  const readPage = async (first, after) => (await request(NAMES, { first, after }, { signal })).submissions;

  /** Names never change, so they are read again only when there are more of them. */
  async function catchUp() {
    const { totalCount: total } = await readPage(1, null);
    if (total === known.total) return;
    const rows = [];
    for (let after = null, more = true; more && rows.length < MOST_NAMES; ) {
      const page = await readPage(pageSize, after);
      rows.push(...nodesOf(page).map((s) => ({ slug: s.slug, text: [s.slug, s.displayName, s.modelName, s.modelRepo].map(searchable).join(' ') })));
      ({ endCursor: after, hasNextPage: more } = page.pageInfo);
    }
    known = { total, rows };
  }

  /** @param {string} search */
  return async (search) => {
    await catchUp();
    const wanted = searchable(search);
    const slugIn = known.rows.filter(({ text }) => text.includes(wanted)).map(({ slug }) => slug);
    return [{ slugContainsFold: search }, { displayNameContainsFold: search }, { modelRepoEqualFold: search }, ...(slugIn.length ? [{ slugIn }] : [])];
  };
}
