// What users did with a submission's recorded replies.
import { count, percent, voters } from '../../ui/format.js';
import { card, facts, note } from '../../ui/parts.js';

/** @import { FeedbackRates } from '../../api/types.js' */

/** @param {FeedbackRates['likes']} share */
const rate = ({ value, low, high }) => `${percent(value)} (${percent(low)} to ${percent(high)})`;

/** @param {FeedbackRates} rates */
export function feedbackCard(rates) {
  if (!rates.numReplies) return null;
  return card('Feedback',
    facts({
      Liked: rate(rates.likes), Disliked: rate(rates.dislikes), Edited: rate(rates.edits), Retried: rate(rates.retries), Answered: rate(rates.continuations),
    }),
    note(`Shares of ${count(rates.numReplies)} recorded ${rates.numReplies === 1 ? 'reply' : 'replies'}, with 95% intervals. They rest on ${voters(rates)}.`),
  );
}
