// One submission, live. A subscription only says that something has changed, and one query then reads all of it again.
import { coalesced, followChanges } from '../../api/changes.js';
import { request } from '../../api/client.js';
import { isTeammate } from '../../api/roles.js';
import { follow } from '../../api/socket.js';
import { fill, h, slot } from '../../ui/dom.js';
import { badge, heading } from '../../ui/parts.js';
import { liveMark, missing, notice, problem } from '../../ui/states.js';
import { aboutCard, formatCard, samplingCard, weightsCard } from './details.js';
import { feedbackCard } from './feedback.js';
import { failuresCard, historyCard } from './history.js';
import { evaluationCard, headlines, profileCard, safetyCard, stressCard } from './measurements.js';
import { SUBMISSION } from './query.js';
import { ratingCard } from './rating.js';
import { runsCard } from './runs.js';
import { segmentsCard } from './segments.js';
import { verbButtons } from './verbs.js';

/** @import { Submission } from '../../api/types.js' */
/** @import { Context } from '../../routes.js' */
/** @import { Child } from '../../ui/dom.js' */

const STATUS = /* GraphQL */ `subscription Status($slug: String!) { submissionStatus(slug: $slug) { status } }`;
/** What can change while the status stays. It is far cheaper to read than the page. */
const MARKS = /* GraphQL */ `
  query Marks($slug: String!) {
    submission(slug: $slug) {
      private unlisted developer { uid } safetyGate numBattles aliases { name } unratedBattles { count } leaderboardEntry { rank }
      profile { measuredAt } familyFriendly { measuredAt } evaluation { measuredAt }
    }
  }`;
const RUN_UPDATES = /* GraphQL */ `subscription RunUpdates($of: RunScope!) { runUpdates(of: $of) { submission { slug } } }`;

/** An alias's warning about the safety gate is among its target's own already. @param {Submission} s */
function warningsOf(s) {
  const own = s.warnings ?? [];
  const said = (/** @type {string} */ warning) => own.some((known) => known.startsWith(warning.slice(0, warning.indexOf('. '))));
  return [...own, ...s.aliases.flatMap((alias) => alias.warnings).filter((warning) => !said(warning))];
}

/** @param {Context} context */
export async function submissionPage({ slug: named, viewer, signal }) {
  /** @type {{ submission: Submission | null }} */
  const { submission: first } = await request(SUBMISSION, { slug: named }, { signal });
  if (!first) return missing('No such submission', `There is no submission ${named} that you may see.`);
  // The address may name an alias.
  const { slug } = first;

  const live = liveMark();
  const trouble = h('div', { class: 'slot' });
  /** @type {((submission: Submission) => void)[]} */
  const updates = [];

  /** @template T @param {(submission: Submission) => T} pick @param {(data: NonNullable<T>) => Child} draw */
  function part(pick, draw) {
    const { element, update } = slot((/** @type {T} */ data) => data != null && draw(data));
    updates.push((submission) => update(pick(submission)));
    return element;
  }

  const refresh = coalesced(async () => {
    try {
      const { submission } = await request(SUBMISSION, { slug }, { signal });
      fill(trouble);
      if (submission) for (const update of updates) update(submission);
    } catch (error) {
      if (!signal.aborted) fill(trouble, problem(error, refresh));
    }
  });

  const runs = runsCard(signal, refresh, first, viewer?.role !== 'ADMIN' && isTeammate(viewer, first.developer));
  updates.push((submission) => runs.update(submission.runs ?? []));
  const withoutRuns = (/** @type {Submission} */ s) => ({ ...s, runs: null });
  const status = h('span', { role: 'status' }, part((s) => s.status, badge));
  const content = [
    heading(first.displayName,
      [status, part((s) => (s.private && 'PRIVATE') || (s.unlisted && 'UNLISTED'), (word) => word && badge(word)), first.displayName !== slug && h('code', slug), live.element],
      part(withoutRuns, (s) => verbButtons(s, viewer, refresh)),
    ),
    trouble,
    part((s) => s.warnings && warningsOf(s), (warnings) => warnings.map((warning) => notice('warning', warning))),
    part(withoutRuns, headlines),
    h('div', { class: 'beside' },
      h('div', { class: 'stack' },
        runs.element,
        part(withoutRuns, ratingCard),
        part((s) => s.feedback, feedbackCard),
        part((s) => s.segments, (segments) => segmentsCard(segments, slug)),
        part((s) => s.profile, profileCard),
        part((s) => s.familyFriendly, safetyCard),
        part((s) => s.evaluation, evaluationCard),
        part((s) => s.stressCheck, stressCard),
        part((s) => s.statusChanges, historyCard),
        part((s) => s.recentFailures, failuresCard),
      ),
      h('div', { class: 'stack' },
        part(withoutRuns, aboutCard),
        part((s) => s.generationParams, samplingCard),
        part((s) => s.formatter, (formatter) => formatCard('Prompt format', formatter)),
        part((s) => s.rewardFormatter, (formatter) => formatCard('Reward model’s format', formatter)),
        part((s) => s.holds, weightsCard),
      ),
    ),
  ];
  for (const update of updates) update(first);

  /** @param {unknown} error */
  function onError(error) {
    live.ended();
    fill(trouble, problem(error));
  }
  function onStatus() {
    live.connected();
    refresh();
  }
  follow(STATUS, { variables: () => ({ slug }), signal, onData: onStatus, onLost: live.lost, onError });
  let marks = '';
  /** If they cannot be read, the page's own query shows why. */
  async function compareMarks() {
    const now = JSON.stringify(await request(MARKS, { slug }, { signal }).catch(() => null));
    if (now !== marks) await refresh();
    marks = now;
  }
  followChanges(compareMarks, { signal, onError });
  const variables = () => ({ of: viewer?.role === 'ADMIN' ? 'ALL' : 'TEAM' });
  if (first.runs) follow(RUN_UPDATES, { variables, signal, onData: ({ runUpdates }) => runUpdates.submission?.slug === slug && refresh(), onError });
  return content;
}
