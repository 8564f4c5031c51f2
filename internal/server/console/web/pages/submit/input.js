// From a submission to the values of a form, and from those to an input of the API.
import { flattened, nested } from '../../ui/form.js';
import { ENDPOINT_NAMES, ENDPOINT_SAMPLING, NAMES, REWARD, SAMPLING, WEIGHTS } from './fields.js';

/** @import { Submission } from '../../api/types.js' */
/** @import { Values } from '../../ui/form.js' */

/**
 * A name that is only its default stays empty, so that the new submission gets its own. So does Public, which is no consent to show another repo.
 * @param {Submission} s @returns {Values}
 */
export const valuesOf = (s) => ({
  modelRepo: s.modelRepo, subfolder: s.subfolder, ggufFile: s.ggufFile, quantization: s.quantization, private: s.private || null, unlisted: s.unlisted || null,
  modelName: s.modelName === s.slug ? null : s.modelName,
  displayName: s.displayName === s.modelName ? null : s.displayName,
  modelGroup: s.modelGroup === s.modelRepo?.slice(0, 24) ? null : s.modelGroup,
  rewardRepo: s.rewardModel, rewardLabel: s.rewardLabel, rewardDirection: s.rewardDirection, rewardEndToken: s.rewardEndToken, rewardTokens: s.rewardTokens,
  ...flattened('generationParams', s.generationParams),
  // A model's own template needs none by default, and the next repo may.
  noStoppingWords: s.formatter?.own ? null : true,
});

/** @param {Values} values */
export const inputOf = ({ noStoppingWords, ...values }) => nested({ ...(noStoppingWords ? { 'generationParams.stoppingWords': [] } : {}), ...values });

/** The form cannot show these, so they stay unless something is typed. */
const KEPT = ['revision', 'baseRepo', 'rewardRevision', 'hubToken'];

/**
 * Clears all that the form shows and gives it anew, so that nothing is inherited unseen.
 * @param {Submission} origin @param {Values} values
 */
export function resubmitInputOf(origin, values) {
  const shown = origin.kind === 'ENDPOINT' ? [...ENDPOINT_NAMES, ...ENDPOINT_SAMPLING] : [...NAMES, ...WEIGHTS, ...SAMPLING, ...REWARD];
  const clear = [...shown.map((field) => field.name).filter((name) => !KEPT.includes(name)), 'formatter', 'rewardFormatter'];
  return { submission: origin.slug, clear, ...inputOf(values) };
}
