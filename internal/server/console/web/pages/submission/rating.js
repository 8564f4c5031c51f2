// How a submission has fared in its battles.
import { ratingChart } from '../../charts/rating.js';
import { count, percent, plural, provisional, short, voters, words } from '../../ui/format.js';
import { card, facts, time } from '../../ui/parts.js';

/** @import { Retirement, Submission } from '../../api/types.js' */

/** @param {Retirement} retirement */
const retired = ({ at, reason, battles, rating, bar, evidence, poolSize }) => [
  time(at), `. ${words(reason)}, after ${plural(battles, 'battle')} in a pool of ${count(poolSize)}`,
  rating != null && bar != null && `, at ${Math.round(rating)} against a bar of ${Math.round(bar)}`, `. The e-value was ${short(evidence)}.`,
];

/** @param {Submission} s */
export function ratingCard({ kind, leaderboardEntry: entry, ratingHistory, numBattles, numWins, numTies, winRatio, unratedBattles, ineligibleReason, retirement }) {
  const unrated = unratedBattles.filter((row) => row.count > 0);
  if (!entry && !unrated.length) return null;
  // A snapshot is taken only now and then, and the line should end at the present rating.
  const present = entry ? [{ at: new Date().toISOString(), battles: numBattles, rating: entry.rating }] : [];
  return card('Rating',
    entry && ratingChart([...ratingHistory.filter((point) => point.battles < numBattles), ...present]),
    facts({
      Rank: entry && [
        entry.rank, entry.bestRank !== entry.worstRank && ` (could be ${entry.bestRank} to ${entry.worstRank})`, entry.group > 1 && `, in group ${entry.group}`,
        kind === 'IMPORTED' ? '. From an imported log' : ineligibleReason && `. ${provisional(ineligibleReason)}`,
      ],
      Battles: winRatio != null && `${count(numWins)} won, ${count(numTies)} tied, ${count(numBattles - numWins - numTies)} lost (${percent(winRatio)})`,
      'Rests on': entry && voters(entry.rating),
      'Not rated': unrated.map((row) => `${words(row.reason)}: ${count(row.count)}`).join(', '),
      Retired: retirement && retired(retirement),
    }),
  );
}
