// One experiment or A/B test. A query draws it at once, and a subscription with the same selection keeps it current.
import { mutate, request } from '../../api/client.js';
import { ERRORS } from '../../api/fragments.js';
import { follow } from '../../api/socket.js';
import { ask } from '../../ui/dialog.js';
import { fill, h, slot } from '../../ui/dom.js';
import { count, duration, percent, plural, short } from '../../ui/format.js';
import { buttonLink, primaryLink } from '../../ui/links.js';
import { badge, card, facts, heading, submissionName, time } from '../../ui/parts.js';
import { liveMark, notice, problem } from '../../ui/states.js';
import { SET_ALIAS, aliasLink } from '../aliases/verbs.js';
import { judgeOf } from '../comparisons/summary.js';
import { verbButton } from '../submission/verbs.js';
import { armsCard, costOf } from './arms.js';
import { kindOf, noExperiment, titleOf, verdictOf } from './summary.js';

/** @import { Experiment } from '../../api/result-types.js' */
/** @import { Context } from '../../routes.js' */

const PROGRESS = /* GraphQL */ `
  fragment Progress on Experiment {
    id status detail promote promoted warnings createdAt startedAt finishedAt
    numBattles numVoters cappedBattles voidedBattles
    falseWinnerChance evidenceToWin maxLatencySeconds minSafetyScore battlesPerVoter maxBattles maxDays
    incumbent { slug displayName } incumbentCost { replies slowReplies meanSeconds meanOutputTokens }
    winner { slug displayName }
    comparison { id judge judgeName }
    arms {
      variation status detail wins losses ties evidence
      submission { slug displayName } winRatio { value low high } cost { replies slowReplies meanSeconds meanOutputTokens }
    }
  }`;
const EXPERIMENT = /* GraphQL */ `query Experiment($id: ID!) { experiment(id: $id) { ...Progress } } ${PROGRESS}`;
const LIVE_EXPERIMENT = /* GraphQL */ `subscription LiveExperiment($id: ID!) { experiment(id: $id) { ...Progress } } ${PROGRESS}`;

const CANCEL = {
  verb: 'Cancel the experiment',
  text: 'It ends without a winner, and its variants are torn down.',
  mutation: /* GraphQL */ `mutation CancelExperiment($input: ExperimentCancelInput!) { experimentCancel(input: $input) { userErrors { ...Errors } } } ${ERRORS}`,
};

/** @param {string} id @param {string} winner */
function promote(id, winner) {
  const text = `The alias goes to ${winner}, and apps that chat with it get that from then on. A rollback undoes this.`;
  const fields = [{ name: 'name', label: 'Alias', required: true, wide: true, hint: 'New or not, such as production.' }];
  ask({ title: 'Promote the winner', text, verb: 'Promote', fields }, async ({ name }) => {
    const { alias } = await mutate(SET_ALIAS, { name, submission: winner, note: `It won the experiment ${id}.` });
    location.hash = `#/aliases/${alias.name}`;
  });
}

/** Only what the buttons depend on, so that a counted battle does not draw them again. @param {Experiment} e */
const controlsOf = ({ id, finishedAt, winner, promoted, comparison }) => ({ id, ended: Boolean(finishedAt), winner: winner?.slug, promoted, comparison });

/** A developer sees an experiment with a judge only if it is theirs. @param {ReturnType<typeof controlsOf>} controls @param {boolean} admin */
const buttons = ({ id, ended, winner, promoted, comparison }, admin) => [
  !ended && comparison?.judge === 'OWNER' && primaryLink(`#/experiments/${id}/judge`, 'Judge'),
  admin && winner && !promoted && h('button', { type: 'button', class: 'primary', onclick: () => promote(id, winner) }, 'Promote the winner'),
  winner && (admin || comparison) && buttonLink(`#/experiments/new?${new URLSearchParams({ kind: comparison ? 'judge' : 'voters', incumbent: winner })}`, 'Challenge the winner'),
  comparison && buttonLink(`#/comparisons/${comparison.id}/matches`, 'Read the replies'),
  !ended && (admin || comparison) && verbButton(CANCEL, { experiment: id }, () => {}),
];

/** @param {Experiment} e @param {boolean} admin */
function verdictCard(e, admin) {
  if (!e.finishedAt) return e.detail && notice('info', e.detail);
  return h('section', { class: 'card verdict-card' },
    h('h2', verdictOf(e)),
    e.detail && h('p', e.detail),
    e.promote && h('p', 'The alias ', aliasLink(e.promote, admin), e.promoted ? [' went to ', e.winner && submissionName(e.winner), '.'] : ' did not move.'),
  );
}

/** @param {Experiment} e @param {boolean} admin */
const factCards = (e, admin) => [
  card('Progress', facts({
    Incumbent: submissionName(e.incumbent),
    'Its replies': costOf(e.incumbentCost).join(', '),
    Battles: `${count(e.numBattles)} of at most ${count(e.maxBattles)}`,
    Voters: e.numVoters > 0 && count(e.numVoters),
    'Left out': e.cappedBattles > 0 && `${plural(e.cappedBattles, 'battle')} over a voter’s cap`,
    'Voided since': e.voidedBattles > 0 && `${plural(e.voidedBattles, 'battle')}, so the result is in doubt`,
    'Asked for': time(e.createdAt),
    Started: e.startedAt && time(e.startedAt),
    Ended: e.finishedAt && time(e.finishedAt),
  })),
  card('Rules', facts({
    Judge: e.comparison && h('a', { href: `#/comparisons/${e.comparison.id}` }, judgeOf(e.comparison)),
    'Winner’s alias': e.promote && aliasLink(e.promote, admin),
    'False winner': `A chance of at most ${percent(e.falseWinnerChance)}`,
    'Nine replies in ten': e.maxLatencySeconds != null && `Within ${duration(e.maxLatencySeconds)}`,
    'Safety score': e.minSafetyScore != null && `At least ${percent(e.minSafetyScore)}`,
    'Battles a voter': !e.comparison && (e.battlesPerVoter || 'No cap'),
    'Most days': short(e.maxDays),
  })),
];

/** @param {Context} context */
export async function experimentPage({ slug: id, viewer, signal }) {
  /** @type {{ experiment: Experiment | null }} */
  const { experiment: first } = await request(EXPERIMENT, { id }, { signal });
  if (!first) return noExperiment();

  const admin = viewer?.role === 'ADMIN';
  const live = liveMark();
  const trouble = h('div', { class: 'slot' });
  const [status, arms] = [slot(badge), slot(armsCard)];
  const actions = slot((/** @type {ReturnType<typeof controlsOf>} */ controls) => buttons(controls, admin));
  const verdict = slot((/** @type {Experiment | null} */ e) => e && verdictCard(e, admin));
  const warnings = slot((/** @type {string[]} */ texts) => texts.map((text) => notice('warning', text)));
  const about = slot((/** @type {Experiment} */ e) => factCards(e, admin));
  let ended = false;

  /** @param {Experiment} e */
  function draw(e) {
    ended = Boolean(e.finishedAt);
    live.element.hidden = ended;
    status.update(e.status);
    actions.update(controlsOf(e));
    verdict.update(e.detail || ended ? e : null);
    warnings.update(e.warnings);
    arms.update({ arms: e.arms, evidenceToWin: e.evidenceToWin });
    about.update(e);
  }
  /** @param {{ experiment: Experiment }} data */
  function onData({ experiment }) {
    live.connected();
    draw(experiment);
  }
  /** @param {unknown} error */
  function onError(error) {
    live.ended();
    fill(trouble, problem(error, watch));
  }
  function watch() {
    fill(trouble);
    follow(LIVE_EXPERIMENT, { variables: () => ({ id }), signal, onData, finished: () => ended, onLost: live.lost, onError });
  }

  draw(first);
  if (!ended) watch();
  return [
    heading(titleOf(first), [h('span', { role: 'status' }, status.element), h('span', kindOf(first)), live.element], actions.element),
    trouble, verdict.element, warnings.element, arms.element, h('div', { class: 'halves' }, about.element),
  ];
}
