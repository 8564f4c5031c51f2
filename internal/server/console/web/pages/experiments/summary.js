// An experiment in a few words.
import { plural } from '../../ui/format.js';
import { deadEnd } from '../../ui/links.js';

/** @import { Experiment } from '../../api/result-types.js' */

/** Slugs, since variants share their display name. @param {Experiment} experiment */
export const titleOf = ({ incumbent, arms }) => `${arms.length === 1 ? arms[0].submission.slug : plural(arms.length, 'challenger')} against ${incumbent.slug}`;

/** @param {Experiment} experiment */
export function kindOf({ arms, comparison, numBattles, numVoters }) {
  // A judge's comparison may have been deleted, and its battles then tell: they have no voters.
  if (comparison || (numBattles > 0 && numVoters === 0)) return 'An experiment with a judge';
  return arms.length === 1 ? 'An A/B test' : 'An experiment with voters';
}

/** @param {Experiment} experiment One that has ended. */
export function verdictOf({ status, winner, incumbent }) {
  if (status !== 'FINISHED') return status === 'FAILED' ? 'It has failed' : 'It was canceled';
  if (!winner) return 'No winner';
  return winner.slug === incumbent.slug ? `The incumbent ${winner.slug} is better` : `${winner.slug} is better`;
}

export const noExperiment = () => deadEnd('No such experiment', 'There is none at this address that you may see.', '#/experiments', 'See all experiments');
