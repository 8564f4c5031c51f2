// A comparison's ranking, as a whole and by category.
import { intervalBar } from '../../charts/interval.js';
import { shareFigures } from '../../charts/share.js';
import { h } from '../../ui/dom.js';
import { count, margin } from '../../ui/format.js';
import { card, note, submissionLink, table } from '../../ui/parts.js';

/** @import { Standing } from '../../api/result-types.js' */

/** @param {Standing[]} standings One or more. */
export function standingsCard(standings) {
  const [low, high] = [Math.min(...standings.map(({ rating }) => rating.low)), Math.max(...standings.map(({ rating }) => rating.high))];
  const grouped = standings.some(({ group }) => group !== standings[0].group);
  /** @param {Standing} standing */
  const subtitle = ({ submission: s, group, wins, ties, losses }) =>
    [s.displayName !== s.slug && s.slug, grouped && `Group ${group}`, `${count(wins)} won, ${count(ties)} tied, ${count(losses)} lost`].filter(Boolean).join(' · ');
  return card('Standings',
    table('Standings', [
      { title: 'Rank', class: 'rank', cell: ({ rank, bestRank, worstRank }) => [h('b', rank), bestRank !== worstRank && h('small', `${bestRank}–${worstRank}`)] },
      { title: 'Submission', class: 'name', cell: (standing) => [submissionLink(standing.submission), h('small', subtitle(standing))] },
      { title: 'Rating', class: 'number', cell: ({ rating }) => [h('b', Math.round(rating.value)), h('small', margin(rating))] },
      { title: 'Interval', class: 'bar wide', cell: ({ rating }) => intervalBar((value) => (value - low) / (high - low || 1), rating) },
    ], standings),
    note('Ratings hold within this comparison, and their mean is 1000. The intervals are 95%.', grouped && ' No judged match joins the groups yet, so compare only within one.'),
  );
}

/** @param {Standing[]} standings */
export function categoriesCard(standings) {
  const names = [...new Set(standings.flatMap(({ categories }) => categories.map(({ category }) => category)))].sort();
  /** @param {Standing} standing */
  const column = ({ submission, categories }) => ({
    title: submission.slug,
    class: 'number',
    cell(/** @type {string} */ name) {
      const found = categories.find(({ category }) => category === name);
      return found && shareFigures(found.score);
    },
  });
  return names.length > 0 && card('Matches won by category',
    table('Matches won by category', [{ title: 'Category', cell: (name) => h('bdi', name) }, ...standings.map(column)], names),
  );
}
