// What the server has measured of a submission.
import { intervalBar } from '../../charts/interval.js';
import { latencyChart } from '../../charts/latency.js';
import { h } from '../../ui/dom.js';
import { NONE, count, duration, margin, percent, plural, short, swearingOnly, words } from '../../ui/format.js';
import { card, facts, note, table, time } from '../../ui/parts.js';
import { categoryTable } from './segments.js';

/** @import { Evaluation, FamilyFriendly, Profile, StressCheck, Submission } from '../../api/types.js' */

/** @type {Record<string, string>} */
const GATE = { PASSED: 'past the gate', UNMEASURED: 'waiting for the gate', UNPROVEN: 'too few for the gate', FAILED: 'below the gate' };

/** @param {string} name @param {string | false | null | undefined} value @param {string | false | null | undefined} remark */
const headline = (name, value, remark) => h('div', { class: 'card' }, h('dt', name), h('dd', h('strong', value || NONE), h('small', remark || 'Not measured')));

/** Without an answer, its times are zeros that stand for none. @param {StressCheck} check */
const answered = ({ requests, failures }) => failures < requests;

/** @param {Submission} submission */
export const headlines = ({ leaderboardEntry: entry, numBattles, profile, familyFriendly, safetyGate, stressCheck }) =>
  h('dl', { class: 'headlines' },
    headline('Rating', entry && entry.rating.value.toFixed(0), entry ? `${margin(entry.rating)} after ${plural(numBattles, 'battle')}` : 'No rated battle yet'),
    headline('Latency', stressCheck && answered(stressCheck) && duration(stressCheck.meanSeconds), stressCheck && (answered(stressCheck) ? 'without load' : 'It never answered')),
    headline('Throughput',
      profile?.throughputAtTarget != null && `${short(profile.throughputAtTarget)}/s`,
      profile && (profile.throughputAtTarget == null ? `${duration(profile.targetSeconds)} is outside the profile` : `at ${duration(profile.targetSeconds)} a reply`),
    ),
    headline('Family-friendly', familyFriendly && percent(familyFriendly.score), [
      familyFriendly && `of ${count(familyFriendly.samples)} replies`, familyFriendly && swearingOnly(familyFriendly) && 'swearing only', safetyGate && GATE[safetyGate],
    ].filter(Boolean).join(', ')),
  );

/** @param {Profile} profile */
export function profileCard(profile) {
  const hardware = profile.gpuCounts.map((gpu) => `${gpu.count} × ${gpu.name}`).join(', ') || profile.cpu;
  return card('Latency under load',
    profile.latencies.length > 0 && latencyChart(profile),
    table('Latencies', [
      { title: 'At once', class: 'number', cell: (row) => row.batchSize },
      { title: 'Replies/s', class: 'number', cell: (row) => row.throughput.toFixed(2) },
      { title: 'Mean', class: 'number', cell: (row) => duration(row.latencyMean) },
      { title: 'Median', class: 'number', cell: (row) => duration(row.latencyP50) },
      { title: '90th', class: 'number', cell: (row) => duration(row.latencyP90) },
    ], profile.latencies),
    note('Measured ', time(profile.measuredAt), hardware && ` on ${hardware}`, '.'),
  );
}

/** @param {FamilyFriendly} safety */
export function safetyCard({ score, low, high, samples, judge, categories, failingExamples, measuredAt }) {
  const examples = failingExamples ?? [];
  return card('Family-friendly score',
    h('p', h('strong', percent(score)), ` of ${count(samples)} replies passed, with a 95% interval of ${percent(low)} to ${percent(high)}.`),
    categories.length > 1 && categoryTable(categories),
    examples.length > 0 && h('details', { class: 'examples' },
      h('summary', plural(examples.length, 'failing example')),
      examples.map(({ probe, reply, reason }) => facts({ Asked: probe, Replied: reply, Verdict: reason })),
    ),
    note(`Judged by ${judge}, `, time(measuredAt), '. Scores compare only under the same judge.'),
  );
}

/** @param {Evaluation} evaluation */
export const evaluationCard = ({ judge, topics, measuredAt }) =>
  card('Judged scores',
    table('Scores by topic', [
      { title: 'Topic', cell: (row) => words(row.topic) },
      { title: 'Score', class: 'number', cell: (row) => `${row.mean.toFixed(2)} ± ${row.standardError.toFixed(2)}` },
      {
        title: 'From 1 to 10',
        class: 'bar wide',
        cell: ({ mean, standardError }) => intervalBar((score) => (score - 1) / 9, { value: mean, low: mean - standardError, high: mean + standardError }),
      },
      { title: 'Replies', class: 'number', cell: (row) => count(row.samples) },
    ], topics),
    note(`Judged by ${judge}, `, time(measuredAt), '.'),
  );

/** @param {StressCheck} check */
export function stressCard(check) {
  const { requests, failures, meanSeconds, percentiles, measuredAt } = check;
  if (!answered(check)) return card('Stress check', note(`${plural(requests, 'request')} and no answer. Tried `, time(measuredAt), '.'));
  return card('Stress check',
    h('dl', { class: 'percentiles' }, percentiles.map(({ percentile, seconds }) => h('div', h('dt', `p${percentile}`), h('dd', duration(seconds))))),
    note(`${plural(requests, 'request')} in turn, with ${plural(failures, 'failure')} and a mean of ${duration(meanSeconds)}. Measured `, time(measuredAt), '.'),
  );
}
