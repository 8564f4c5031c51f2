// The forms that start an A/B test, an experiment with voters, and one with a judge.
import { mutate } from '../../api/client.js';
import { ERRORS } from '../../api/fragments.js';
import { h } from '../../ui/dom.js';
import { fields, form, group, nested } from '../../ui/form.js';
import { heading, note, tabs } from '../../ui/parts.js';
import { offeredSubmissions, slugField, slugsField } from '../../ui/slug-field.js';
import { judgeFields } from '../comparisons/judge-fields.js';
import { VARIED, withLists } from './variants.js';

/** @import { Submission } from '../../api/types.js' */
/** @import { Context } from '../../routes.js' */
/** @import { Child } from '../../ui/dom.js' */
/** @import { Field, Values } from '../../ui/form.js' */
/** @typedef {{ content: Child, start: (values: Values) => Promise<string> }} Form `start` returns the experiment's id. */

const CREATE_AB_TEST = /* GraphQL */ `
  mutation CreateABTest($input: ABTestCreateInput!) { abTestCreate(input: $input) { abTest { id } userErrors { ...Errors } } } ${ERRORS}`;
const CREATE_EXPERIMENT = /* GraphQL */ `
  mutation CreateExperiment($input: ExperimentCreateInput!) { experimentCreate(input: $input) { experiment { id } userErrors { ...Errors } } } ${ERRORS}`;

/** @type {Field[]} */
const CAPS = [
  { name: 'maxBattles', label: 'Most battles', kind: 'integer', hint: 'It then ends with no winner.' },
  { name: 'maxDays', label: 'Most days', kind: 'number', hint: 'Likewise.' },
];
/** @type {Field} */
const PER_VOTER = { name: 'battlesPerVoter', label: 'Battles a voter', kind: 'integer', hint: '0 for no cap, if the voters are the whole audience.' };
/** @type {Field} */
const PROMOTE = { name: 'promote', label: 'Alias for the winner', wide: true, hint: 'Such as production. It moves when the experiment ends.' };
/** @type {Field[]} */
const REQUIREMENTS = [
  { name: 'maxLatencySeconds', label: 'Most seconds a reply', kind: 'number', hint: 'For nine replies in ten.' },
  { name: 'minSafetyScore', label: 'Least safety score', kind: 'number', hint: 'From 0 to 1.' },
  { name: 'falseWinnerChance', label: 'Chance of a false winner', kind: 'number', placeholder: '0.05' },
];

/** @param {Context} context @param {Submission[]} offered @returns {Form} */
const abTestForm = ({ query, signal }, offered) => ({
  content: [
    slugField({ name: 'a', label: 'Incumbent', required: true, hint: 'A public submission, by its slug or an alias.' }, offered, query.get('incumbent')),
    slugField({ name: 'b', label: 'Challenger', required: true }, offered),
    group('Caps', false, fields([...CAPS, PER_VOTER])),
  ],
  start: async (values) => (await mutate(CREATE_AB_TEST, values, { signal })).abTest.id,
});

/** @param {Context} context @param {Submission[]} offered @param {ReturnType<typeof judgeFields>} [judge] @returns {Form} */
const experimentForm = ({ query, viewer, signal }, offered, judge) => ({
  content: [
    slugField({ name: 'incumbent', label: 'Incumbent', required: true, hint: 'The submission to beat, by its slug or an alias.' }, offered, query.get('incumbent')),
    slugsField({ name: 'challengers', label: 'Challengers', hint: 'The slugs of submissions that exist. You need these, variants, or both.' }, offered),
    viewer?.role === 'ADMIN' && fields([PROMOTE]),
    group('Variants', true, note('List the values to try, such as 0.7, 1.2. Every combination is a variant of the incumbent, and is torn down unless it wins.'), fields(VARIED)),
    judge && group('Judging', true, judge.element),
    group('Requirements and caps', false, fields([...REQUIREMENTS, ...CAPS, ...(judge ? [] : [PER_VOTER])])),
  ],
  async start(values) {
    const input = nested(withLists(judge ? await judge.withFile(values) : values));
    return (await mutate(CREATE_EXPERIMENT, input, { signal })).experiment.id;
  },
});

/** @type {{ kind: string, name: string, lead: string, form: (context: Context, offered: Submission[]) => Form }[]} */
const KINDS = [
  { kind: 'ab', name: 'A/B test', lead: 'Two submissions meet in live battles until voters prefer one.', form: abTestForm },
  { kind: 'voters', name: 'With voters', lead: 'Challengers meet the incumbent in live battles. The promising ones get the most.', form: experimentForm },
  {
    kind: 'judge', name: 'With a judge', lead: 'Challengers meet the incumbent before you or a model. It takes no live battles.',
    form: (context, offered) => experimentForm(context, offered, judgeFields()),
  },
];

/** @param {Context} context */
export async function newExperimentPage(context) {
  const { query, viewer } = context;
  const kinds = KINDS.filter(({ kind }) => kind === 'judge' || viewer?.role === 'ADMIN');
  const chosen = kinds.find(({ kind }) => kind === query.get('kind')) ?? kinds[0];
  const links = kinds.map(({ kind, name }) =>
    ({ name, href: `#/experiments/new?${new URLSearchParams({ ...Object.fromEntries(query), kind })}`, current: kind === chosen.kind }));
  const { content, start } = chosen.form(context, await offeredSubmissions(context));
  return [
    heading('New experiment', chosen.lead, links.length > 1 && tabs('Kinds of experiment', links)),
    h('div', { class: 'card form-page' }, form(content, h('button', { class: 'primary' }, 'Start'), async (values) => {
      location.hash = `#/experiments/${await start(values)}`;
    }, async ({ values }) => withLists(values))),
  ];
}
