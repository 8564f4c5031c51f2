// The leaderboard. A query draws it at once, and a subscription with the same selection keeps it current.
import { follow } from '../../api/socket.js';
import { fill, h, slot } from '../../ui/dom.js';
import { filterBar } from '../../ui/filters.js';
import { primaryLink } from '../../ui/links.js';
import { heading } from '../../ui/parts.js';
import { liveMark, problem } from '../../ui/states.js';
import { FILTERS, TAG } from './filters.js';
import { LIVE_BOARD, readBoard } from './query.js';
import { boardView } from './view.js';

/** @import { Board } from '../../api/types.js' */
/** @import { Context } from '../../routes.js' */
/** @typedef {Parameters<typeof boardView>[0]} Shown */

/** A subscription's first page may be older than the query's, and must not start it anew without a pause. */
const REGROUP_MS = 500;

/** @param {Context} context */
export async function leaderboardPage({ query, viewer, server, signal }) {
  const live = liveMark();
  const trouble = h('div', { class: 'slot' });
  const view = slot((/** @type {Shown | null} */ shown) => shown && boardView(shown));
  let watching = new AbortController();

  /** Resolves once the rows or a failure show. @param {URLSearchParams} filter */
  async function watch(filter) {
    watching.abort();
    watching = new AbortController();
    const until = AbortSignal.any([signal, watching.signal]);
    /** @type {Shown | null} */
    let shown = null;

    /** @param {unknown} error */
    function showFailure(error) {
      // The rows of an earlier filter must not pass for this one's.
      view.update(shown);
      fill(trouble, problem(error, () => watch(filter)));
    }

    async function read() {
      try {
        const { place, board, variables } = await readBoard(filter, server.limits.pageSize, until);
        shown = { board, place, filter: String(filter) };
        view.update(shown);
        fill(trouble);
        return variables;
      } catch (error) {
        if (!until.aborted && !shown) showFailure(error);
        throw error;
      }
    }

    /** @param {{ leaderboard: Board }} data */
    function onData({ leaderboard: board }) {
      live.connected();
      if (!shown) return;
      // An import or a first vote may have filled the other list.
      if (board.groups !== shown.board.groups) return void setTimeout(() => until.aborted || watch(filter), REGROUP_MS);
      shown = { ...shown, board };
      view.update(shown);
    }

    const first = read();
    const unused = [first];
    follow(LIVE_BOARD, {
      // Every connection but the first reads anew, so that a page which failed to load comes by itself after an outage.
      variables: () => unused.pop() ?? read(),
      onError(error) {
        live.ended();
        showFailure(error);
      },
      signal: until, onData, onLost: live.lost,
    });
    await first.catch(() => {});
  }

  await watch(query);
  const filters = filterBar(viewer && !viewer.voter ? [...FILTERS, TAG] : FILTERS, query, watch, ['source']);
  return [heading('Leaderboard', [h('span', 'Rated by blind votes.'), ' ', live.element], primaryLink('#/vote', 'Vote')), filters, trouble, view.element];
}
