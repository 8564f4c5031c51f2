// Shares with their intervals: a record by tag, and a score by category.
import { shareColumns } from '../../charts/share.js';
import { h } from '../../ui/dom.js';
import { count } from '../../ui/format.js';
import { buttonLink } from '../../ui/links.js';
import { card, note, table } from '../../ui/parts.js';

/** @import { CategoryScore, Segment } from '../../api/types.js' */

export const WHOSE_TAGS = 'Of the battles whose tags you may read. The 95% intervals allow for voters.';

/** @param {string} slug @param {Record<string, string>} [filter] */
export const lostBattlesAddress = (slug, filter) => `#/submissions/${slug}/battles?${new URLSearchParams({ outcome: 'LOST', ...filter })}`;

/** @param {Segment[]} segments @param {string} slug */
export const segmentTable = (segments, slug) =>
  table('Record by tag', [
    { title: 'Tag', class: 'breaking', cell: ({ tag }) => h('a', { href: `#/?${new URLSearchParams({ tag })}`, title: 'The leaderboard of this tag' }, h('bdi', tag)) },
    ...shareColumns('Won', (/** @type {Segment} */ row) => row.winRatio),
    { title: 'Battles', class: 'number', cell: (row) => count(row.numBattles) },
    { title: 'Voters', class: 'number wide', cell: (row) => count(row.numVoters) },
    { title: 'Read', class: 'number', cell: ({ tag }) => h('a', { href: lostBattlesAddress(slug, { tag }), 'aria-label': `Lost in ${tag}` }, 'Lost') },
  ], segments);

/** @param {Segment[]} segments @param {string} slug */
export const segmentsCard = (segments, slug) =>
  segments.length > 0 && card('Weakest segments',
    segmentTable(segments, slug),
    note(WHOSE_TAGS),
    h('div', { class: 'actions' }, buttonLink(`#/submissions/${slug}/segments`, 'All segments'), buttonLink(lostBattlesAddress(slug), 'Lost battles')),
  );

/** @param {CategoryScore[]} categories */
export const categoryTable = (categories) =>
  table('Scores by category', [
    { title: 'Category', cell: (row) => h('bdi', row.category) },
    ...shareColumns('Passed', (/** @type {CategoryScore} */ row) => row.score),
    { title: 'Replies', class: 'number', cell: (row) => count(row.count) },
  ], categories);
