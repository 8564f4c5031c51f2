// Blind judging, a match at a time. The page names no contestant and has no standings, which would tell whose reply was just chosen.
import { ApiError, mutate, request, within } from '../../api/client.js';
import { ERRORS } from '../../api/fragments.js';
import { fill, h } from '../../ui/dom.js';
import { count } from '../../ui/format.js';
import { buttonLink, primaryLink } from '../../ui/links.js';
import { heading } from '../../ui/parts.js';
import { reloader } from '../../ui/reload.js';
import { empty, loading, notice } from '../../ui/states.js';
import { noExperiment } from '../experiments/summary.js';
import { matchBallot } from './match-ballot.js';
import { noComparison } from './summary.js';

/** @import { Comparison, Experiment, Match } from '../../api/result-types.js' */
/** @import { Context } from '../../routes.js' */
/** @typedef {{ comparison: Comparison | null, experiment?: Experiment }} Standpoint */

const TO_JUDGE = /* GraphQL */ `
  fragment ToJudge on Comparison {
    judge numJudged numMatches run { status finishedAt }
    nextMatch { id replyA replyB conversation { botName userName memory prompt messages { sender text } } }
  }`;
const NEXT_MATCH = /* GraphQL */ `query NextMatch($id: ID!) { comparison(id: $id) { ...ToJudge } } ${TO_JUDGE}`;
const NEXT_EXPERIMENT_MATCH = /* GraphQL */ `query NextExperimentMatch($id: ID!) { experiment(id: $id) { finishedAt comparison { ...ToJudge } } } ${TO_JUDGE}`;
const JUDGE_MATCH = /* GraphQL */ `mutation JudgeMatch($input: ComparisonVoteInput!) { comparisonVote(input: $input) { userErrors { ...Errors } } } ${ERRORS}`;

const VOTE_TIMEOUT_MS = 30_000;
const WAITING_PAUSE_MS = 1000;

/** Why no match will come, or null if one may. @param {Standpoint} standpoint */
function endOf({ comparison, experiment }) {
  if (experiment?.finishedAt) return 'The experiment has ended';
  if (comparison?.judge !== 'OWNER') return 'This is not yours to judge';
  if (experiment || comparison.nextMatch || !comparison.run.finishedAt) return null;
  return comparison.run.status === 'SUCCEEDED' ? 'Every match is judged' : 'Its run has stopped';
}

/** Returns false if the match had another vote already. @param {Match} match @param {string} outcome @param {AbortSignal} signal */
async function send(match, outcome, signal) {
  try {
    await within(VOTE_TIMEOUT_MS, signal, (until) => mutate(JUDGE_MATCH, { match: match.id, outcome }, { signal: until }));
    return true;
  } catch (error) {
    if (error instanceof ApiError && error.code === 'CONFLICT') return false;
    throw error;
  }
}

/** @param {AbortSignal} signal @param {string} back The address of the results. @param {Standpoint} first @param {() => Promise<Standpoint>} read */
function judging(signal, back, first, read) {
  const [progress, remark, stage] = [h('span', { role: 'status' }), h('div', { class: 'slot' }), h('div', { class: 'slot' })];
  const { trouble, refresh } = reloader(signal, read, draw);
  /** @type {ReturnType<typeof matchBallot> | undefined} */
  let ballot;

  /** @param {Match} match @param {string} outcome */
  async function vote(match, outcome) {
    const stored = await send(match, outcome, signal);
    fill(remark, !stored && notice('info', 'The last match had a vote already, which stands.'));
    await refresh();
    if (!signal.aborted) scrollTo(0, 0);
  }

  /** @param {Standpoint} standpoint */
  function draw(standpoint) {
    const { comparison, experiment } = standpoint;
    const end = endOf(standpoint);
    const match = end ? null : comparison?.nextMatch;
    // An experiment plays more matches as it needs them, so it has no total.
    fill(progress, comparison && [count(comparison.numJudged), !experiment && comparison.numMatches > 0 && ` of ${count(comparison.numMatches)}`, ' judged.']);
    ballot = match ? matchBallot(match, (outcome) => vote(match, outcome)) : undefined;
    if (ballot) {
      fill(stage, ballot.element);
      ballot.element.focus({ preventScroll: true });
    } else if (end) {
      fill(stage, h('div', { class: 'card' }, empty(end, primaryLink(back, 'See the results'))));
    } else {
      if (!stage.querySelector('.loading')) fill(stage, loading('The contestants are answering'));
      setTimeout(() => signal.aborted || refresh(), WAITING_PAUSE_MS);
    }
  }

  draw(first);
  addEventListener('keydown', (event) => ballot?.onKey(event), { signal });
  return [heading('Judge blind', [progress, ' A vote is final, and you can stop at any point.'], buttonLink(back, 'Stop judging')), trouble, remark, stage];
}

/** @param {Context} context */
export async function judgeComparisonPage({ slug: id, signal }) {
  const read = () => request(NEXT_MATCH, { id }, { signal });
  const first = await read();
  return first.comparison ? judging(signal, `#/comparisons/${id}`, first, read) : noComparison();
}

/** @param {Context} context */
export async function judgeExperimentPage({ slug: id, signal }) {
  async function read() {
    const { experiment } = await request(NEXT_EXPERIMENT_MATCH, { id }, { signal });
    return { experiment, comparison: experiment?.comparison };
  }
  const first = await read();
  return first.experiment ? judging(signal, `#/experiments/${id}`, first, read) : noExperiment();
}
