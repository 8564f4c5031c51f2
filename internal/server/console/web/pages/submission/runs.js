// A submission's runs, each with its stages and its log. A run is followed from when it is first opened.
import { follow } from '../../api/socket.js';
import { h, slot } from '../../ui/dom.js';
import { duration, words } from '../../ui/format.js';
import { badge, card, time } from '../../ui/parts.js';
import { notice, problem } from '../../ui/states.js';
import { logView } from './log.js';
import { timeline } from './timeline.js';
import { CANCEL, RETRY, verbButton, withAccess } from './verbs.js';

/** @import { Progress, Run, RunEvent, Submission } from '../../api/types.js' */

const EVENTS = /* GraphQL */ `
  subscription Events($run: ID!, $after: String) {
    runEvents(run: $run, after: $after) { cursor at kind stage status message progress { done total unit } }
  }`;

/** @param {Run} run */
const summaryOf = ({ kind, status, createdAt, startedAt, finishedAt }) => [
  h('strong', words(kind)), badge(status),
  startedAt && finishedAt && h('span', duration((Date.parse(finishedAt) - Date.parse(startedAt)) / 1000)),
  time(createdAt),
];

/** @param {Run} run @param {AbortSignal} signal @param {() => unknown} refresh @param {Submission} [submission] @param {boolean} [readOnly] */
function runView(run, signal, refresh, submission, readOnly) {
  /** @type {Map<string | null, Progress>} */
  const progress = new Map();
  /** @type {RunEvent | undefined} */
  let last;
  let following = false;
  const log = logView(`Log of the ${words(run.kind).toLowerCase()} run`);
  const summary = slot(summaryOf);
  const stages = slot(timeline);
  const waiting = slot((/** @type {string | null} */ reason) => reason && notice('info', reason));
  const actions = slot((/** @type {typeof CANCEL | false} */ verb) => verb && h('div', { class: 'actions' }, verbButton(verb, { run: run.id }, refresh)));
  const element = h('details', { class: 'run', 'data-kind': run.kind, ontoggle: start },
    h('summary', summary.element), waiting.element, stages.element, log.element, !readOnly && actions.element,
  );

  // Events are newer than the query while a stage runs.
  const drawStages = () => stages.update(run.stages.map((stage) =>
    ({ ...stage, progress: (stage.status === 'RUNNING' && progress.get(stage.name)) || stage.progress })));

  /** @param {{ runEvents: RunEvent }} data */
  function onData({ runEvents: event }) {
    last = event;
    if (event.progress) {
      progress.set(event.stage, event.progress);
      return drawStages();
    }
    log.add(event);
    if (!run.finishedAt && event.kind !== 'LOG') refresh();
  }

  function start() {
    if (following || !element.open) return;
    following = true;
    follow(EVENTS, {
      variables: () => ({ run: run.id, after: last?.cursor }),
      finished: () => last?.kind === 'RUN_FINISHED',
      onError: (error) => element.append(problem(error)),
      signal, onData,
    });
  }

  /** @param {Run} fresh @param {boolean} newestOfKind */
  function update(fresh, newestOfKind) {
    run = fresh;
    summary.update(run);
    waiting.update(run.waitingFor);
    drawStages();
    const retry = run.kind === 'DEPLOY' && submission ? withAccess(RETRY, submission) : RETRY;
    actions.update(run.finishedAt ? run.status !== 'SUCCEEDED' && newestOfKind && retry : run.kind !== 'TEARDOWN' && CANCEL);
  }
  return { element, update };
}

/**
 * A deploy or a teardown goes on top, and the runs that follow it beneath it.
 * @param {AbortSignal} signal @param {() => unknown} refresh @param {Submission} [submission] Whose runs they are, if anyone's.
 * @param {boolean} [readOnly] A teammate can neither cancel nor retry them.
 */
export function runsCard(signal, refresh, submission, readOnly) {
  const list = h('div');
  const element = card('Runs', list);
  /** @type {Map<string, ReturnType<typeof runView>>} */
  const views = new Map();

  /** @param {Run} run */
  function add(run) {
    const view = runView(run, signal, refresh, submission, readOnly);
    const previous = [...views.values()].at(-1);
    const leads = !previous || ['DEPLOY', 'TEARDOWN'].includes(run.kind);
    if (leads) {
      for (const older of views.values()) older.element.open = false;
      list.prepend(view.element);
    } else {
      previous.element.after(view.element);
    }
    view.element.open = leads || !run.finishedAt || run.status === 'FAILED';
    views.set(run.id, view);
    return view;
  }

  /** @param {Run[]} runs Oldest first. */
  function update(runs) {
    element.hidden = !runs.length;
    for (const run of runs) (views.get(run.id) ?? add(run)).update(run, run === runs.findLast((other) => other.kind === run.kind));
  }
  return { element, update };
}
