// One version of a learned reward: its training, and its accuracy beside its baselines.
import { request } from '../../api/client.js';
import { ERRORS } from '../../api/fragments.js';
import { RUN_WITH_STAGES } from '../../api/run-fragment.js';
import { halvedBar, shareFigures } from '../../charts/share.js';
import { fill, h, slot } from '../../ui/dom.js';
import { count, short } from '../../ui/format.js';
import { buttonLink, deadEnd } from '../../ui/links.js';
import { badge, card, facts, heading, note, table, time } from '../../ui/parts.js';
import { poll, reloader } from '../../ui/reload.js';
import { runsCard } from '../submission/runs.js';
import { verbButton } from '../submission/verbs.js';
import { SIGNALS } from './signals.js';

/** @import { LearnedReward } from '../../api/result-types.js' */
/** @import { Context } from '../../routes.js' */
/** @import { Verb } from '../submission/verbs.js' */

const LEARNED_REWARD = /* GraphQL */ `
  query LearnedReward($slug: String!) {
    reward(slug: $slug) {
      slug name status createdAt summary numPairs numConversations numVoters presentReward notes retrainEveryHours nextTrainingAt
      developer { uid } sources { signal numPairs } backbone { repo revision layers }
      accuracy { value low high } baselines { name accuracy { value low high } }
      run { ...RunWithStages }
    }
  }
  ${RUN_WITH_STAGES}`;
const SET_SCHEDULE = /* GraphQL */ `mutation SetSchedule($input: RewardScheduleInput!) { rewardSchedule(input: $input) { userErrors { ...Errors } } } ${ERRORS}`;

/** @type {Verb} */
const SCHEDULE = {
  verb: 'Schedule', text: 'A new version is trained at this interval, whenever there are new pairs.', mutation: SET_SCHEDULE,
  fields: [{ name: 'everyHours', label: 'Hours between trainings', kind: 'number', required: true, wide: true }],
};
/** @type {Verb} */
const UNSCHEDULE = { verb: 'End the schedule', text: 'The versions that it has trained stay.', mutation: SET_SCHEDULE };
/** @type {Verb} */
const DELETE = {
  verb: 'Delete', text: 'Its weights are deleted for good, and its training is canceled. No submission may still rank with it.',
  mutation: /* GraphQL */ `mutation DeleteReward($input: RewardDeleteInput!) { rewardDelete(input: $input) { userErrors { ...Errors } } } ${ERRORS}`,
};

/** @param {LearnedReward} r */
function accuracyCard({ slug, summary, accuracy, baselines, presentReward, notes }) {
  /** @param {string} name */
  const baselineName = (name) => [name[0].toUpperCase() + name.slice(1), name === 'present reward' && h('small', presentReward)];
  const rows = accuracy && [{ name: h('b', slug), accuracy, faint: false }, ...baselines.map((b) => ({ name: baselineName(b.name), accuracy: b.accuracy, faint: true }))];
  return (summary || rows) && card('Accuracy',
    summary && h('p', summary),
    rows && table('Accuracy', [
      { title: 'Ranked by', class: 'name', cell: (row) => row.name },
      { title: 'Right', class: 'number', cell: (row) => shareFigures(row.accuracy) },
      { title: 'Interval', class: 'bar', cell: (row) => h('div', { class: row.faint && 'faint' }, halvedBar(row.accuracy)) },
    ], rows),
    rows && note('The share of held-out pairs that each orders rightly, with its 95% interval. The mark is chance.'),
    notes.length > 0 && h('ul', { class: 'remarks' }, notes.map((text) => h('li', text))),
  );
}

/** @param {LearnedReward} r */
const aboutCard = (r) =>
  card('About',
    facts({
      Name: [h('bdi', r.name), ' (', h('a', { href: `#/rewards?${new URLSearchParams({ name: r.name })}` }, 'all versions'), ')'],
      Developer: r.developer.uid,
      Pairs: r.numPairs > 0 && [count(r.numPairs), r.sources.map(({ signal, numPairs }) => h('small', `${signal ? SIGNALS[signal] : 'The file'}: ${count(numPairs)}`))],
      Conversations: r.numConversations > 0 && count(r.numConversations),
      Voters: r.numVoters > 0 && count(r.numVoters),
      Reads: r.backbone ? `Style, and ${r.backbone.layers} layers of ${r.backbone.repo}` : r.status === 'READY' && 'Style only',
      'Asked for': time(r.createdAt),
      Schedule: r.retrainEveryHours != null && [`Every ${short(r.retrainEveryHours)} h`, r.nextTrainingAt && h('small', 'Next: ', time(r.nextTrainingAt))],
    }),
    r.status === 'READY' && note('To use it, give ', h('code', r.slug), ' as the reward repo of a submission or a variant, or as a comparison’s reward model.'),
  );

/** A file is not kept, so its training cannot be repeated. @param {LearnedReward} r @param {boolean} admin @param {() => unknown} refresh */
const buttons = ({ slug, name, status, sources, retrainEveryHours }, admin, refresh) => [
  buttonLink(`#/rewards/new?${new URLSearchParams({ name })}`, 'Train a new version'),
  status !== 'DELETED' && [
    admin && sources.every(({ signal }) => signal) && verbButton(SCHEDULE, { reward: slug }, refresh),
    admin && retrainEveryHours != null && verbButton(UNSCHEDULE, { reward: slug }, refresh),
    verbButton(DELETE, { reward: slug }, () => location.replace('#/rewards')),
  ],
];

const noReward = () => deadEnd('No such reward', 'It has been deleted, or it is not yours.', '#/rewards', 'See all rewards');

/** @param {Context} context */
export async function rewardPage({ slug: named, viewer, signal }) {
  /** @param {string} slug @returns {Promise<LearnedReward | null>} */
  const read = async (slug) => (await request(LEARNED_REWARD, { slug }, { signal })).reward;
  const first = await read(named);
  if (!first) return noReward();

  const page = h('div', { class: 'slot' });
  // The address may have a name, which a newer version would take over.
  const { trouble, refresh } = reloader(signal, () => read(first.slug), draw);
  const status = slot(badge);
  const [actions, accuracy, about] = [slot((/** @type {LearnedReward} */ r) => buttons(r, viewer?.role === 'ADMIN', refresh)), slot(accuracyCard), slot(aboutCard)];
  const runs = runsCard(signal, refresh);
  let training = false;

  /** @param {LearnedReward | null} reward */
  function draw(reward) {
    training = reward?.status === 'TRAINING';
    if (!reward) return fill(page, noReward());
    status.update(reward.status);
    for (const part of [actions, accuracy, about]) part.update(reward);
    runs.update([reward.run]);
  }
  draw(first);
  poll(signal, refresh, () => training);
  fill(page,
    heading(first.slug, [h('span', { role: 'status' }, status.element), 'A learned reward'], actions.element),
    trouble,
    h('div', { class: 'beside' }, h('div', { class: 'stack' }, accuracy.element, runs.element), about.element),
  );
  return page;
}
