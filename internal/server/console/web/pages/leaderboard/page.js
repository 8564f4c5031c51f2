// The leaderboard. A query draws it at once, and a subscription with the same selection keeps it current.
import { nodesOf, request } from '../../api/client.js';
import { follow } from '../../api/socket.js';
import { throughputChart } from '../../charts/throughput.js';
import { fill, h, slot } from '../../ui/dom.js';
import { filterBar } from '../../ui/filters.js';
import { count, plural, signed } from '../../ui/format.js';
import { card, heading, note } from '../../ui/parts.js';
import { empty, liveMark, notice, problem } from '../../ui/states.js';
import { FILTERS, TAG, variablesOf } from './filters.js';
import { boardTable } from './table.js';

/** @import { Board } from '../../api/types.js' */
/** @import { Context } from '../../routes.js' */

const PAGE = /* GraphQL */ `
  fragment Page on LeaderboardConnection {
    totalCount groups
    pageInfo { hasNextPage endCursor }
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
  query Board($after: Cursor, $where: LeaderboardFilter, $orderBy: LeaderboardOrder, $adjusted: Boolean!, $best: Boolean!, $tag: String) {
    leaderboard(after: $after, where: $where, orderBy: $orderBy, adjusted: $adjusted, bestPerModelGroup: $best, tag: $tag) { ...Page }
  }
  ${PAGE}`;

const LIVE_BOARD = /* GraphQL */ `
  subscription LiveBoard($after: Cursor, $where: LeaderboardFilter, $orderBy: LeaderboardOrder, $adjusted: Boolean!, $best: Boolean!, $tag: String) {
    leaderboard(after: $after, where: $where, orderBy: $orderBy, adjusted: $adjusted, bestPerModelGroup: $best, tag: $tag) { ...Page }
  }
  ${PAGE}`;

/** @param {URLSearchParams} filter */
const nothing = (filter) =>
  String(filter)
    ? empty('Nothing matches', h('p', 'Try a shorter search or fewer filters.'))
    : empty('No ratings yet',
      h('p', 'A submission appears here after its first rated battle.'),
      h('div', { class: 'actions' }, h('a', { class: 'button primary', href: '#/vote' }, 'Vote'), h('a', { class: 'button', href: '#/submit' }, 'Submit a model')),
    );

/** @param {Board} board */
const remarks = ({ groups, seatEffect, lengthEffect }) => [
  groups > 1 && notice('info', `The board has ${groups} groups that have never met. Ratings and ranks compare only within one.`),
  seatEffect && lengthEffect && notice('info',
    `Taken out: ${signed(seatEffect.value)} points for the first seat, and ${signed(lengthEffect.value)} for a reply that is longer by one standard deviation.`,
  ),
];

/** @param {Context} context */
export async function leaderboardPage({ query, viewer, signal }) {
  const live = liveMark();
  const trouble = h('div', { class: 'slot' });
  let filter = query;
  let watching = new AbortController();
  /** The cursors of the pages that lead to this one. @type {string[]} */
  let trail = [];

  /** @param {string} label @param {string[]} to */
  const pageButton = (label, to) => h('button', { type: 'button', onclick: () => watch(to) }, label);

  const view = slot((/** @type {{ board: Board, filter: string }} */ { board }) => {
    if (!board.totalCount) return h('div', { class: 'card' }, nothing(filter));
    const rows = nodesOf(board);
    const { hasNextPage, endCursor } = board.pageInfo;
    return [
      remarks(board),
      h('div', { class: 'beside board' },
        h('div', { class: 'card flush' },
          boardTable(rows, board.groups > 1),
          h('div', { class: 'more' },
            h('span', rows.length < board.totalCount && `${count(rows.length)} of `, plural(board.totalCount, 'submission'), '. Bars are 95% intervals.'),
            h('div', { class: 'actions' }, trail.length > 0 && pageButton('Previous', trail.slice(0, -1)), hasNextPage && pageButton('Next', [...trail, String(endCursor)])),
          ),
        ),
        card('Rating against throughput', throughputChart(rows) ?? note('None of these has a throughput at the target latency.')),
      ),
    ];
  });

  /** @param {string[]} to */
  async function watch(to = []) {
    watching.abort();
    watching = new AbortController();
    trail = to;
    const until = AbortSignal.any([signal, watching.signal]);
    const variables = { ...variablesOf(filter), after: trail.at(-1) };
    /** @param {{ leaderboard: Board }} data */
    const draw = ({ leaderboard }) => view.update({ board: leaderboard, filter: String(filter) });
    /** @param {unknown} error */
    function onError(error) {
      if (until.aborted) return;
      live.ended();
      fill(trouble, problem(error, () => watch(to)));
    }
    /** @param {{ leaderboard: Board }} data */
    function onData(data) {
      live.connected();
      draw(data);
    }
    try {
      draw(await request(BOARD, variables, { signal: until }));
      fill(trouble);
      follow(LIVE_BOARD, { variables: () => variables, signal: until, onData, onLost: live.lost, onError });
    } catch (error) {
      onError(error);
    }
  }

  await watch();
  const filters = filterBar(viewer && !viewer.voter ? [...FILTERS, TAG] : FILTERS, query, (changed) => {
    filter = changed;
    watch();
  });
  return [heading('Leaderboard', [h('span', 'Rated by blind votes.'), ' ', live.element], h('a', { class: 'button primary', href: '#/vote' }, 'Vote')), filters, trouble, view.element];
}
