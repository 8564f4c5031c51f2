// A comparison in a few words.
import { plural } from '../../ui/format.js';
import { deadEnd } from '../../ui/links.js';

/** @import { Comparison } from '../../api/result-types.js' */

/** Slugs, since versions of one model may share their display name. @param {Comparison} comparison */
export function titleOf({ submissions: [first, ...others] }) {
  return `${first.slug} against ${others.length === 1 ? others[0].slug : plural(others.length, 'other')}`;
}

/** @param {Comparison} comparison */
export const awaitsOwner = ({ judge, numJudged, numMatches }) => judge === 'OWNER' && numJudged < numMatches;

/** @param {Comparison} comparison */
export function statusOf(comparison) {
  if (comparison.run.status !== 'SUCCEEDED') return comparison.run.status;
  return awaitsOwner(comparison) ? 'YOUR_TURN' : 'JUDGED';
}

/** @param {Comparison} comparison */
export const judgeOf = ({ judge, judgeName }) => `${judgeName} (${{ OWNER: 'blind', CHAT_MODEL: 'a chat model', REWARD_MODEL: 'a reward model' }[judge]})`;

export const noComparison = () => deadEnd('No such comparison', 'It has been deleted, or it is not yours.', '#/comparisons', 'See all comparisons');
