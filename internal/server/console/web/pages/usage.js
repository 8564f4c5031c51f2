// What replies took, by day, submission or account.
import { request } from '../api/client.js';
import { fill, h } from '../ui/dom.js';
import { count, duration } from '../ui/format.js';
import { nothingMatches, pagedList } from '../ui/list.js';
import { heading, note, submissionName, table } from '../ui/parts.js';
import { empty } from '../ui/states.js';

/** @import { Usage, UsageTotal } from '../api/operator-types.js' */
/** @import { Context } from '../routes.js' */
/** @import { Field } from '../ui/form.js' */
/** @import { Column } from '../ui/parts.js' */

const USAGE = /* GraphQL */ `
  query Usage($by: UsageDimension!, $where: UsageFilter, $after: Cursor) {
    usage(by: [$by], where: $where, after: $after) {
      totalCount
      total { replies outputTokens engineSeconds }
      pageInfo { hasNextPage endCursor }
      edges { node { day submission { slug displayName } developer { uid } replies inputTokens outputTokens engineSeconds } }
    }
  }`;

/** @type {Field[]} */
const FILTERS = [
  { name: 'by', label: 'By', options: { '': 'Day', SUBMISSION: 'Submission', DEVELOPER: 'Account' } },
  { name: 'submission', label: 'Submission', placeholder: 'Its slug' },
  { name: 'developer', label: 'Account', placeholder: 'Its uid' },
  { name: 'from', label: 'From', placeholder: 'YYYY-MM-DD' },
  { name: 'to', label: 'To', placeholder: 'YYYY-MM-DD' },
];

/** @param {Usage} first @returns {Column<Usage>[]} */
const columnsFor = (first) => [
  {
    title: (first.day && 'Day') || (first.submission ? 'Submission' : 'Account'), class: 'name',
    cell: ({ day, submission, developer }) => day ?? (submission ? submissionName(submission) : developer?.uid),
  },
  { title: 'Replies', class: 'number', cell: (row) => count(row.replies) },
  { title: 'Tokens in', class: 'number wide', cell: (row) => count(row.inputTokens) },
  { title: 'Tokens out', class: 'number wide', cell: (row) => count(row.outputTokens) },
  { title: 'Engine time', class: 'number', cell: (row) => duration(row.engineSeconds) },
];

/** @param {UsageTotal} total */
const sumOf = ({ replies, outputTokens, engineSeconds }) =>
  replies > 0 && note(`In all: replies ${count(replies)}, tokens out ${count(outputTokens)}, engine time ${duration(engineSeconds)}.`);

/** @param {Context} context */
export async function usagePage(context) {
  const total = h('div', { class: 'slot' });
  const list = await pagedList(context, {
    noun: 'row',
    filters: FILTERS,
    async read({ by = 'DAY', ...where }, after) {
      fill(total);
      const { usage } = await request(USAGE, { by, where, after }, { signal: context.signal });
      fill(total, sumOf(usage.total));
      return usage;
    },
    draw: (/** @type {Usage[]} */ rows) => table('Usage', columnsFor(rows[0]), rows),
    nothing: (filtered) => (filtered ? nothingMatches() : empty('No replies in the last 30 days')),
  });
  return [
    heading('Usage', 'The last 30 days in UTC, unless you name others.'), list.content, total,
    note('A reply counts for the account that asked. Tokens out are those of all its candidates.'),
  ];
}
