// All of a submission's segments, the weakest first.
import { request } from '../../api/client.js';
import { h } from '../../ui/dom.js';
import { count } from '../../ui/format.js';
import { nothingMatches, pageOf, pagedList } from '../../ui/list.js';
import { note } from '../../ui/parts.js';
import { empty } from '../../ui/states.js';
import { recordPage } from './record.js';
import { WHOSE_TAGS, segmentTable } from './segments.js';

/** @import { Segment } from '../../api/types.js' */
/** @import { Context } from '../../routes.js' */
/** @import { Field } from '../../ui/form.js' */

const SEGMENTS = /* GraphQL */ `
  query Segments($slug: String!, $first: Int, $prefix: String, $minBattles: Int!) {
    submission(slug: $slug) { segments(first: $first, prefix: $prefix, minBattles: $minBattles) { tag numBattles numVoters winRatio { value low high } } }
  }`;

/** @type {Field[]} */
const FILTERS = [
  { name: 'prefix', label: 'Tag begins with', placeholder: 'Such as lang:' },
  { name: 'battles', label: 'Battles', options: { '': 'Any number', '10-up': '10 or more', '30-up': '30 or more', '100-up': '100 or more' } },
];

/** @param {Context} context */
export const segmentsPage = (context) => recordPage(context, 'Segments', async ({ slug }) => {
  const first = context.server.limits.pageSize;
  const list = await pagedList(context, {
    noun: 'segment',
    filters: FILTERS,
    async read({ prefix, battles = '1' }) {
      const { submission } = await request(SEGMENTS, { slug, first, prefix, minBattles: parseInt(battles, 10) }, { signal: context.signal });
      return pageOf(/** @type {Segment[]} */ (submission?.segments ?? []), false);
    },
    draw: (rows) => segmentTable(rows, slug),
    nothing: (filtered) => (filtered ? nothingMatches() : empty('No segments yet', h('p', 'A segment is the rated battles that have one tag.'))),
  });
  return [list.content, note(`The weakest comes first, and at most ${count(first)} show. ${WHOSE_TAGS}`)];
});
