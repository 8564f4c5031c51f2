import { mutate } from '../../api/client.js';
import { ERRORS } from '../../api/fragments.js';
import { h } from '../../ui/dom.js';
import { form } from '../../ui/form.js';
import { heading } from '../../ui/parts.js';
import { offeredSubmissions, slugsField } from '../../ui/slug-field.js';
import { judgeFields } from './judge-fields.js';

/** @import { Context } from '../../routes.js' */

const CREATE_COMPARISON = /* GraphQL */ `
  mutation CreateComparison($input: ComparisonCreateInput!) { comparisonCreate(input: $input) { comparison { id } userErrors { ...Errors } } } ${ERRORS}`;

/** @param {Context} context */
export async function newComparisonPage(context) {
  const { query, signal } = context;
  const description = { name: 'submissions', label: 'Contestants', required: true, hint: 'The slugs of 2 to 8 of your submissions. They may be private or inactive.' };
  const contestants = slugsField(description, await offeredSubmissions(context), query.get('submissions'));
  const judge = judgeFields();
  return [
    heading('New comparison', 'Each contestant answers the same conversations, and every two replies are a match.'),
    h('div', { class: 'card form-page' }, form([contestants, judge.element], h('button', { class: 'primary' }, 'Start'), async (values) => {
      const { comparison } = await mutate(CREATE_COMPARISON, await judge.withFile(values), { signal });
      location.hash = `#/comparisons/${comparison.id}`;
    })),
  ];
}
