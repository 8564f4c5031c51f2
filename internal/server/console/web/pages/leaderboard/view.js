// One page of the leaderboard, with a table and an axis for each group.
import { nodesOf } from '../../api/client.js';
import { throughputChart } from '../../charts/throughput.js';
import { h } from '../../ui/dom.js';
import { count, plural, signed } from '../../ui/format.js';
import { buttonLink, primaryLink } from '../../ui/links.js';
import { card, note, tabs } from '../../ui/parts.js';
import { empty, notice } from '../../ui/states.js';
import { boardTable, isProvisional } from './table.js';

/** @import { Board } from '../../api/types.js' */
/** @import { Place } from './query.js' */

/** @param {string} filter @param {Record<string, string>} changes An empty value leaves the name out. */
function address(filter, changes) {
  const query = new URLSearchParams(Object.entries({ ...Object.fromEntries(new URLSearchParams(filter)), ...changes }).filter(([, value]) => value));
  return query.size ? `#/?${query}` : '#/';
}

/** @param {string} filter */
const nothing = (filter) =>
  address(filter, { source: '', page: '' }) !== '#/'
    ? empty('Nothing matches', h('p', 'Try a shorter search or fewer filters.'))
    : empty('No ratings yet',
      h('p', 'A submission appears here after its first rated battle.'),
      h('div', { class: 'actions' }, primaryLink('#/vote', 'Vote'), buttonLink('#/submit', 'Submit a model')),
    );

/** @param {Place} place @param {string} filter */
const sources = ({ source, hasImports }, filter) =>
  (hasImports || source === 'imported') && h('div', { class: 'actions' },
    tabs('Sources of ratings', Object.entries({ own: 'This server', imported: 'Imported' }).map(([value, name]) =>
      ({ name, href: address(filter, { source: value, page: '' }), current: value === source }))),
    note('Imported models have never met this server’s, so their ratings do not compare.'),
  );

/** @param {Board} board @param {boolean} oneGroup Whether all the rows that match are of one group, whose effects these then are. */
const effects = ({ seatEffect, lengthEffect }, oneGroup) =>
  seatEffect && lengthEffect && notice('info', oneGroup && (seatEffect.value || lengthEffect.value)
    ? `Taken out: ${signed(seatEffect.value)} points for the first seat, and ${signed(lengthEffect.value)} for a reply that is longer by one standard deviation.`
    : 'What the first seat and a longer reply are worth is taken out, for each group by itself.',
  );

/** @param {Board} board @param {Place} place @param {string} filter */
function pager({ edges, totalCount, pageInfo }, { page, offset }, filter) {
  /** @param {string} label @param {number} to */
  const link = (label, to) => h('a', { class: 'button', href: address(filter, { page: to > 1 ? String(to) : '' }) }, label);
  const range = edges.length > 0 && edges.length < totalCount && `${count(offset + 1)}–${count(offset + edges.length)} of `;
  return h('div', { class: 'more' },
    h('span', range, plural(totalCount, 'submission'), '. Bars are 95% intervals.'),
    h('div', { class: 'actions' }, page > 1 && link('Previous', page - 1), pageInfo.hasNextPage && link('Next', page + 1)),
  );
}

/** @param {{ board: Board, place: Place, filter: string }} shown */
export function boardView({ board, place, filter }) {
  if (!board.totalCount) return [sources(place, filter), h('div', { class: 'card' }, nothing(filter))];
  const rows = nodesOf(board);
  const groups = [...new Set(rows.map((row) => row.group))];
  const oneGroup = board.groups === 1 || (groups.length === 1 && rows.length === board.totalCount);
  // Other pages may hold other groups. If the other source has rows, one of the board's groups is its.
  const apart = groups.length > 1 || (!oneGroup && board.groups > (place.hasOwn && place.hasImports ? 2 : 1));
  const list = h('div', { class: 'card flush' },
    groups.map((group) => [
      apart && h('h2', { class: 'group-name' }, `Group ${group}`),
      boardTable(rows.filter((row) => row.group === group), apart ? `Leaderboard of group ${group}` : 'Leaderboard'),
    ]),
    rows.some(isProvisional) && h('p', { class: 'note ranks' },
      'There are two rankings. A rank in bold counts only the eligible submissions. One with ~ is provisional, and counts all of its group.',
    ),
    pager(board, place, filter),
  );
  return [
    sources(place, filter),
    apart && notice('info', 'Groups have never met, even through others. Ratings, bars and ranks compare only within one.'),
    effects(board, !apart),
    place.source === 'imported'
      ? h('div', { class: 'board' }, list)
      : h('div', { class: 'beside board' }, list, card('Rating against throughput', throughputChart(rows) ?? note('None of these has a throughput at the target latency.'))),
  ];
}
