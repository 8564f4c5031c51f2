// Reads the part of the leaderboard that an address names.
import { request } from '../../api/client.js';
import { variablesOf } from './filters.js';

/** @import { Board } from '../../api/types.js' */

/**
 * @typedef {object} Place
 * @property {'own' | 'imported'} source Imported names never meet the server's own models, so each kind has its own list.
 * @property {boolean} hasOwn Whether any of the server's own match the filters.
 * @property {boolean} hasImports The same for imported ones.
 * @property {number} page From 1.
 * @property {number} offset The rows before the page.
 */

const PAGE = /* GraphQL */ `
  fragment Page on LeaderboardConnection {
    totalCount groups
    pageInfo { hasNextPage }
    seatEffect { value } lengthEffect { value }
    edges {
      node {
        rank bestRank worstRank group eligible numBattles winRatio
        rating { value low high numVoters }
        submission {
          slug displayName kind status modelSize ineligibleReason
          developer { uid } familyFriendly { score judge } profile { throughputAtTarget }
        }
      }
    }
  }`;

const BOARD = /* GraphQL */ `
  query Board($first: Int!, $after: Cursor, $where: LeaderboardFilter, $orderBy: LeaderboardOrder, $adjusted: Boolean!, $best: Boolean!, $tag: String) {
    leaderboard(first: $first, after: $after, where: $where, orderBy: $orderBy, adjusted: $adjusted, bestPerModelGroup: $best, tag: $tag) { ...Page }
  }
  ${PAGE}`;

export const LIVE_BOARD = /* GraphQL */ `
  subscription LiveBoard($first: Int!, $after: Cursor, $where: LeaderboardFilter, $orderBy: LeaderboardOrder, $adjusted: Boolean!, $best: Boolean!, $tag: String) {
    leaderboard(first: $first, after: $after, where: $where, orderBy: $orderBy, adjusted: $adjusted, bestPerModelGroup: $best, tag: $tag) { ...Page }
  }
  ${PAGE}`;

const EXTENT = /* GraphQL */ `
  query Extent($first: Int!, $after: Cursor, $where: LeaderboardFilter, $orderBy: LeaderboardOrder, $adjusted: Boolean!, $best: Boolean!, $tag: String) {
    leaderboard(first: $first, after: $after, where: $where, orderBy: $orderBy, adjusted: $adjusted, bestPerModelGroup: $best, tag: $tag) {
      totalCount pageInfo { endCursor }
    }
  }`;

const KINDS = { own: ['BASIC', 'BLEND', 'ENDPOINT'], imported: ['IMPORTED'] };
const ROWS = 50;

/**
 * Without a source the address means the server's own models, if any match. A page past the end is the last.
 * @param {URLSearchParams} filter @param {number} mostRows The server's cap on a page. @param {AbortSignal} signal
 * @returns {Promise<{ place: Place, board: Board, variables: object }>} The variables are those of `LIVE_BOARD` too.
 */
export async function readBoard(filter, mostRows, signal) {
  const asked = variablesOf(filter);
  /** @param {Place['source']} source @param {number} first @param {string | null} after */
  const variablesFor = (source, first, after) => ({ ...asked, where: { ...asked.where, kindIn: KINDS[source] }, first, after });
  /** @param {Parameters<typeof variablesFor>} part @returns {Promise<Board>} */
  const extent = async (...part) => (await request(EXTENT, variablesFor(...part), { signal })).leaderboard;

  const [own, imported] = await Promise.all([extent('own', 1, null), extent('imported', 1, null)]);
  const named = filter.get('source');
  const source = named === 'imported' || (named !== 'own' && !own.totalCount && imported.totalCount) ? 'imported' : 'own';
  const rows = Math.min(ROWS, mostRows);
  const pages = Math.ceil({ own, imported }[source].totalCount / rows);
  const page = Math.max(1, Math.min(pages, Math.floor(Number(filter.get('page'))) || 1));
  const offset = (page - 1) * rows;

  // A cursor is opaque, so the way to a page leads over the rows before it.
  let after = null;
  for (let left = offset; left > 0; left -= mostRows) after = (await extent(source, Math.min(left, mostRows), after)).pageInfo.endCursor;
  const variables = variablesFor(source, rows, after);
  const { leaderboard: board } = await request(BOARD, variables, { signal });
  return { place: { source, hasOwn: own.totalCount > 0, hasImports: imported.totalCount > 0, page, offset }, board, variables };
}
