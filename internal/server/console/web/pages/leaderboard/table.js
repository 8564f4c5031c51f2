import { intervalBar, ratingRange } from '../../charts/interval.js';
import { h } from '../../ui/dom.js';
import { count, margin, percent, provisional, swearingOnly, voters, words } from '../../ui/format.js';
import { submissionLink, table } from '../../ui/parts.js';

/** @import { Entry } from '../../api/types.js' */

/** @param {Entry} entry @param {boolean} grouped */
function subtitle({ group, eligible, rating, submission: s }, grouped) {
  const notes = [
    s.displayName !== s.slug && s.slug, grouped && `Group ${group}`, s.developer.uid, s.modelSize ?? words(s.kind),
    s.kind !== 'IMPORTED' && s.status !== 'DEPLOYED' && words(s.status),
    s.ineligibleReason ? provisional(s.ineligibleReason) : !eligible && provisional('too few of these battles'),
    rating.numVoters === 1 && voters(rating),
  ];
  return h('small', notes.filter(Boolean).join(' · '));
}

/** @param {Entry[]} rows @param {boolean} grouped Whether the board has several groups. */
export function boardTable(rows, grouped) {
  const [low, high] = ratingRange(rows);
  const share = (/** @type {number} */ rating) => (rating - low) / (high - low || 1);
  return table('Leaderboard', [
    {
      title: 'Rank', class: 'rank',
      cell: ({ rank, bestRank, worstRank, eligible }) => [h(eligible ? 'b' : 'i', rank), bestRank !== worstRank && h('small', `${bestRank}–${worstRank}`)],
    },
    { title: 'Submission', class: 'name', cell: (entry) => [submissionLink(entry.submission), subtitle(entry, grouped)] },
    { title: 'Rating', class: 'number', cell: ({ rating }) => [h('b', Math.round(rating.value)), h('small', margin(rating))] },
    { title: 'Interval', class: 'bar', cell: ({ rating, eligible }) => h('div', { class: !eligible && 'faint' }, intervalBar(share, rating)) },
    { title: 'Battles', class: 'number wide', cell: ({ numBattles }) => count(numBattles) },
    { title: 'Voters', class: 'number wide', cell: ({ rating }) => (rating.numVoters ? count(rating.numVoters) : null) },
    { title: 'Won', class: 'number wide', cell: ({ winRatio }) => percent(winRatio) },
    {
      title: 'Friendly', class: 'number wide',
      cell: ({ submission: { familyFriendly: safety } }) => safety && [percent(safety.score), swearingOnly(safety) && h('small', 'swearing only')],
    },
  ], rows);
}
