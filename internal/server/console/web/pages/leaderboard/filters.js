// The leaderboard's filters, and the arguments that they stand for.

/** @import { Field } from '../../ui/form.js' */

/** @type {Record<string, { label: string, where?: object, best?: boolean }>} */
const SHOW = {
  '': { label: 'All' },
  deployed: { label: 'Deployed', where: { statusIn: ['DEPLOYED', 'PROTECTED'] } },
  eligible: { label: 'Eligible', where: { eligible: true } },
  single: { label: 'Single models', where: { rankingGroup: 'SINGLE' } },
  blended: { label: 'Blends', where: { rankingGroup: 'BLENDED' } },
  best: { label: 'Best per model group', best: true },
};

/** @type {Record<string, { label: string, field?: string }>} */
const ORDER = {
  '': { label: 'Rank' },
  rating: { label: 'Rating', field: 'RATING' },
  battles: { label: 'Battles', field: 'NUM_BATTLES' },
  wins: { label: 'Win ratio', field: 'WIN_RATIO' },
  throughput: { label: 'Throughput', field: 'THROUGHPUT' },
  safety: { label: 'Family-friendly', field: 'FAMILY_FRIENDLY' },
  size: { label: 'Size', field: 'SIZE' },
  newest: { label: 'Newest', field: 'CREATED_AT' },
};

/** @param {Record<string, { label: string }>} choices */
const labels = (choices) => Object.fromEntries(Object.entries(choices).map(([value, { label }]) => [value, label]));

/** @type {Field[]} */
export const FILTERS = [
  { name: 'search', label: 'Search', placeholder: 'Name, slug or repo' },
  { name: 'show', label: 'Show', options: labels(SHOW) },
  { name: 'order', label: 'Order', options: labels(ORDER) },
  { name: 'ratings', label: 'Ratings', options: { '': 'As voted', adjusted: 'Adjusted' } },
];

/** It needs a key. @type {Field} */
export const TAG = { name: 'tag', label: 'Tag', placeholder: 'Such as lang:es' };

/** @param {URLSearchParams} filter */
export function variablesOf(filter) {
  const show = SHOW[filter.get('show') ?? ''];
  const field = ORDER[filter.get('order') ?? '']?.field;
  return {
    where: { ...show?.where, search: filter.get('search') },
    orderBy: field && { field, direction: 'DESC' },
    adjusted: filter.get('ratings') === 'adjusted',
    best: Boolean(show?.best),
    tag: filter.get('tag')?.trim() || null,
  };
}
