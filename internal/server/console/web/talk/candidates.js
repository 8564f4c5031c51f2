// How a reply came about: its figures, and for the owner its candidates and its prompt.
import { h } from '../ui/dom.js';
import { NONE, count, duration, plural } from '../ui/format.js';
import { badge, submissionLink, verbatim } from '../ui/parts.js';

/** @import { Reply } from '../api/types.js' */

/** @param {NonNullable<Reply['candidates']>} candidates @param {string} text */
function ranking(candidates, text) {
  const ranked = candidates.toSorted((a, b) => Number(b.reward) - Number(a.reward));
  // It need not be the first: a candidate with a flaw may lose to one with a lower score.
  const chosen = ranked.find((candidate) => candidate.text === text);
  const [best, worst] = [Number(ranked[0].reward), Number(ranked.at(-1)?.reward)];
  return h('ol', { class: 'candidates' }, ranked.map((candidate) =>
    h('li', { class: candidate === chosen && 'chosen' },
      h('span', { class: 'score', '--share': best > worst ? (Number(candidate.reward) - worst) / (best - worst) : 1 }, candidate.reward?.toFixed(3) ?? NONE),
      // It shows letter for letter, as it was scored.
      h('p', { class: 'text', dir: 'auto' }, candidate.text.trim() || h('i', 'An empty reply')),
      candidate === chosen ? h('span', { class: 'badge', 'data-status': 'SUCCEEDED' }, 'Chosen') : candidate.flaw && badge(candidate.flaw),
    ),
  ));
}

/** @param {Reply} reply @param {boolean} open */
export function replyDetails({ text, seconds, inputTokens, outputTokens, truncated, submission, speaker, candidates, modelInput }, open) {
  const rewardInput = candidates?.find((candidate) => candidate.text === text)?.rewardInput;
  return [
    h('p', { class: 'note' },
      submissionLink(submission), speaker && speaker.slug !== submission.slug && [' by ', submissionLink(speaker)],
      ` · ${duration(seconds)}`, inputTokens > 0 && ` · ${count(inputTokens)} tokens in, ${count(outputTokens)} out`, truncated && ' · cut at the token limit',
    ),
    candidates && candidates.length > 1 && h('details', { open }, h('summary', `${plural(candidates.length, 'candidate')}, by score`), ranking(candidates, text)),
    modelInput && h('details', h('summary', 'What the model read'), verbatim('The prompt', modelInput)),
    rewardInput && h('details', h('summary', 'What the reward model read'), verbatim('The reward model’s input', rewardInput)),
  ];
}
