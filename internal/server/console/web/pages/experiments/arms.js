// Each challenger's record against the incumbent.
import { halvedBar, shareRange } from '../../charts/share.js';
import { h } from '../../ui/dom.js';
import { count, duration, percent, short } from '../../ui/format.js';
import { badge, card, note, submissionLink, table } from '../../ui/parts.js';

/** @import { Arm, Experiment, ReplyCost } from '../../api/result-types.js' */

/** @param {ReplyCost} cost */
export const costOf = ({ meanSeconds, meanOutputTokens, slowReplies }) =>
  [meanSeconds != null && duration(meanSeconds), meanOutputTokens != null && `${count(meanOutputTokens)} tokens`, slowReplies > 0 && `${count(slowReplies)} too slow`].filter(Boolean);

/** @param {Arm} arm */
const nameCell = ({ submission, variation, status, detail }) => [
  submissionLink(variation ? { slug: submission.slug } : submission), ' ', badge(status),
  h('small', variation ?? (submission.displayName !== submission.slug && submission.slug)), detail && h('small', detail),
];

/** Evidence multiplies, so its bar is logarithmic. An arm that is behind gathers evidence too, but not for a win. @param {Arm} arm @param {number} toWin */
function evidenceCell({ evidence, wins, losses, submission }, toWin) {
  if (wins < losses) return [short(evidence), h('small', 'behind')];
  return [short(evidence), h('progress', { 'aria-label': `Evidence for ${submission.slug}`, max: Math.log(toWin), value: Math.max(0, Math.log(evidence)) })];
}

/** The rows keep their order, so that none moves under the pointer. @param {Pick<Experiment, 'arms' | 'evidenceToWin'>} experiment */
export const armsCard = ({ arms, evidenceToWin }) =>
  card('Challengers',
    table('Challengers', [
      { title: 'Challenger', class: 'name', cell: nameCell },
      { title: 'Won', class: 'bar', cell: ({ winRatio }) => winRatio && [h('b', percent(winRatio.value)), halvedBar(winRatio), shareRange(winRatio)] },
      { title: 'Battles', class: 'number wide', cell: ({ wins, ties, losses }) => [count(wins + ties + losses), h('small', `${count(wins)} won, ${count(losses)} lost`)] },
      { title: 'Evidence', class: 'number evidence', cell: (arm) => evidenceCell(arm, evidenceToWin) },
      { title: 'A reply', class: 'number wide', cell: ({ cost }) => (cost.replies ? costOf(cost).map((text, i) => (i ? h('small', text) : text)) : null) },
    ], arms),
    note(`A challenger that is ahead wins when its evidence reaches ${short(evidenceToWin)}. The 95% intervals only describe: one that clears the mark at 50% is not yet a verdict.`),
  );
