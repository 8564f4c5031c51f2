// One comparison: its run, and its standings as they grow.
import { request } from '../../api/client.js';
import { ERRORS } from '../../api/fragments.js';
import { RUN_WITH_STAGES } from '../../api/run-fragment.js';
import { fill, h, slot } from '../../ui/dom.js';
import { count } from '../../ui/format.js';
import { buttonLink, primaryLink } from '../../ui/links.js';
import { badge, card, facts, heading, note, submissionName, time } from '../../ui/parts.js';
import { poll, reloader } from '../../ui/reload.js';
import { runsCard } from '../submission/runs.js';
import { verbButton } from '../submission/verbs.js';
import { categoriesCard, standingsCard } from './standings.js';
import { awaitsOwner, judgeOf, noComparison, statusOf, titleOf } from './summary.js';

/** @import { Comparison, Standing } from '../../api/result-types.js' */
/** @import { Context } from '../../routes.js' */

const COMPARISON = /* GraphQL */ `
  query Comparison($id: ID!) {
    comparison(id: $id) {
      id createdAt judge judgeName numConversations numMatches numJudged
      run { ...RunWithStages }
      submissions { slug displayName }
      standings {
        rank bestRank worstRank group wins losses ties
        submission { slug displayName } rating { value low high } categories { category score { value low high } }
      }
    }
  }
  ${RUN_WITH_STAGES}`;

const DELETE = {
  verb: 'Delete',
  text: 'Its conversations, replies and votes are deleted for good, and its run is canceled. An experiment that it decides ends.',
  mutation: /* GraphQL */ `mutation DeleteComparison($input: ComparisonDeleteInput!) { comparisonDelete(input: $input) { userErrors { ...Errors } } } ${ERRORS}`,
};

/** @param {Comparison} c */
const aboutCard = (c) =>
  card('About', facts({
    Contestants: c.submissions.map((submission) => h('div', submissionName(submission))),
    Judge: judgeOf(c),
    Conversations: count(c.numConversations),
    Matches: c.numMatches > 0 && `${count(c.numJudged)} of ${count(c.numMatches)} judged`,
    Started: time(c.createdAt),
  }));

/** @param {Comparison} c */
const buttons = (c) => [
  awaitsOwner(c) && primaryLink(`#/comparisons/${c.id}/judge`, 'Judge'),
  c.numJudged > 0 && buttonLink(`#/comparisons/${c.id}/matches`, 'Read the replies'),
  verbButton(DELETE, { comparison: c.id }, () => location.replace('#/comparisons')),
];

/** @param {Context} context */
export async function comparisonPage({ slug: id, signal }) {
  /** @returns {Promise<Comparison | null>} */
  const read = async () => (await request(COMPARISON, { id }, { signal })).comparison;
  const first = await read();
  if (!first) return noComparison();

  const page = h('div', { class: 'slot' });
  const { trouble, refresh } = reloader(signal, read, draw);
  const [status, actions, about] = [slot(badge), slot(buttons), slot(aboutCard)];
  const results = slot((/** @type {Standing[]} */ standings) =>
    (standings.length ? [standingsCard(standings), categoriesCard(standings)] : card('Standings', note('They come with the first of your votes, or when a model has judged every match.'))));
  const runs = runsCard(signal, refresh);
  let running = false;

  /** @param {Comparison | null} c */
  function draw(c) {
    running = Boolean(c && !c.run.finishedAt);
    if (!c) return fill(page, noComparison());
    status.update(statusOf(c));
    actions.update(c);
    about.update(c);
    results.update(c.standings);
    runs.update([c.run]);
  }
  draw(first);
  poll(signal, refresh, () => running);
  fill(page,
    heading(titleOf(first), [h('span', { role: 'status' }, status.element), 'A comparison'], actions.element),
    trouble,
    h('div', { class: 'beside' }, h('div', { class: 'stack' }, results.element, runs.element), about.element),
  );
  return page;
}
