// A run's stages. One under way shows its progress, and one that has ended where it lay in the run's time.
import { h } from '../../ui/dom.js';
import { bytes, count, duration, plural, words } from '../../ui/format.js';
import { notice } from '../../ui/states.js';

/** @import { Progress, Stage } from '../../api/types.js' */

/** @param {number} n @param {string} unit */
const amount = (n, unit) => (unit === 'bytes' ? bytes(n) : plural(n, unit.replace(/s$/, '')));

/** @param {Progress} progress */
const partly = ({ done, total, unit }) => `${unit === 'bytes' ? bytes(done) : count(done)} of ${amount(total, unit)}`;

/** @param {Stage} stage */
function remark({ status, progress, attempt }) {
  const again = attempt > 1 ? `, attempt ${attempt}` : '';
  if (status === 'RUNNING' && progress) return partly(progress) + again;
  if (status === 'SUCCEEDED' && progress) return amount(progress.done, progress.unit) + again;
  return words(status) + again;
}

/** @param {Stage[]} stages */
export function timeline(stages) {
  const startOf = (/** @type {Stage} */ stage) => Date.parse(stage.startedAt ?? '') / 1000;
  const ended = stages.filter((stage) => stage.startedAt && stage.seconds != null && stage.status !== 'SKIPPED');
  const start = Math.min(...ended.map(startOf));
  const length = Math.max(0.001, ...ended.map((stage) => startOf(stage) + Number(stage.seconds) - start));

  /** @param {Stage} stage */
  function bar(stage) {
    const { name, status, progress, seconds } = stage;
    if (status === 'RUNNING') return h('progress', { 'aria-label': words(name), max: progress?.total, value: progress?.total ? progress.done : null });
    if (!ended.includes(stage)) return h('span', { class: 'track' });
    return h('span', { class: 'track span', '--from': (startOf(stage) - start) / length, '--length': Number(seconds) / length });
  }

  // Stages that run as one stream fail with one error.
  const errors = new Map(stages.flatMap(({ error }) => (error ? [[error.message, error]] : [])));
  return [
    h('ol', { class: 'timeline' }, stages.map((stage) =>
      h('li', { 'data-stage': stage.name, 'data-status': stage.status },
        h('span', { class: 'stage' }, words(stage.name)), bar(stage), h('span', { class: 'remark' }, remark(stage)),
        h('span', { class: 'seconds' }, ended.includes(stage) && duration(Number(stage.seconds))),
      ),
    )),
    [...errors.values()].map(({ code, message, hint }) => notice('error', h('div', h('p', h('code', code), ' ', message), hint && h('p', hint)))),
  ];
}
