import { intervalBar, ratingRange } from '../../charts/interval.js';
import { h } from '../../ui/dom.js';
import { count, margin, percent, provisional, swearingOnly, voters, words } from '../../ui/format.js';
import { submissionLink, table } from '../../ui/parts.js';

/** @import { Entry } from '../../api/types.js' */

/** An imported name is never eligible, but neither is any other of its group, so its rank is the only one. @param {Entry} entry */
export const isProvisional = ({ eligible, submission }) => !eligible && submission.kind !== 'IMPORTED';

/** @param {Entry} entry */
function subtitle(entry) {
  const { rating, submission: s } = entry;
  const notes = [
    s.displayName !== s.slug && s.slug, s.developer.uid, s.modelSize ?? words(s.kind),
    s.kind !== 'IMPORTED' && s.status !== 'DEPLOYED' && words(s.status),
    isProvisional(entry) && provisional(s.ineligibleReason ?? 'too few of these battles'),
    rating.numVoters === 1 && voters(rating),
  ];
  return h('small', notes.filter(Boolean).join(' · '));
}

/** @param {Entry} entry */
function rankOf(entry) {
  const { rank, bestRank, worstRank } = entry;
  return [isProvisional(entry) ? h('i', `~${rank}`) : h('b', rank), bestRank !== worstRank && h('small', `${bestRank}–${worstRank}`)];
}

/** @param {Entry[]} rows Of one group, since their bars share an axis. @param {string} label */
export function boardTable(rows, label) {
  const [low, high] = ratingRange(rows);
  const share = (/** @type {number} */ rating) => (rating - low) / (high - low || 1);
  return table(label, [
    { title: 'Rank', class: 'rank', cell: rankOf },
    { title: 'Submission', class: 'name', cell: (entry) => [submissionLink(entry.submission), subtitle(entry)] },
    { title: 'Rating', class: 'number', cell: ({ rating }) => [h('b', Math.round(rating.value)), h('small', margin(rating))] },
    { title: 'Interval', class: 'bar', cell: (entry) => h('div', { class: isProvisional(entry) && 'faint' }, intervalBar(share, entry.rating)) },
    { title: 'Battles', class: 'number wide', cell: ({ numBattles }) => count(numBattles) },
    { title: 'Voters', class: 'number wide', cell: ({ rating }) => (rating.numVoters ? count(rating.numVoters) : null) },
    { title: 'Won', class: 'number wide', cell: ({ winRatio }) => percent(winRatio) },
    {
      title: 'Friendly', class: 'number wide',
      cell: ({ submission: { familyFriendly: safety } }) => safety && [percent(safety.score), swearingOnly(safety) && h('small', 'swearing only')],
    },
  ], rows);
}
