// The fields that list values to try, and the `vary` of an experiment that they stand for.
import { ApiError } from '../../api/client.js';
import { SAMPLING } from '../submit/fields.js';

/** @import { UserError } from '../../api/types.js' */
/** @import { Field, Values } from '../../ui/form.js' */
/** @typedef {Field & { parse: (word: string) => unknown }} ListField `parse` reads one value, or throws a RangeError. */

/** @param {RegExp} pattern @param {string} wanted */
const numberLike = (pattern, wanted) => (/** @type {string} */ word) => {
  if (!pattern.test(word)) throw new RangeError(`"${word}" is not ${wanted}.`);
  return Number(word);
};

/** @param {string[]} names @param {string} word */
function oneOf(names, word) {
  if (!names.includes(word.toUpperCase())) throw new RangeError(`"${word}" is none of these.`);
  return word.toUpperCase();
}

const NUMBERS = { number: numberLike(/^-?(\d+\.?\d*|\.\d+)$/, 'a number'), integer: numberLike(/^-?\d{1,9}$/, 'a whole number') };
const PRESETS = ['MODEL', 'PYGMALION', 'VICUNA', 'CHATML', 'LLAMA3', 'MISTRAL', 'GEMMA'];
const QUANTIZATIONS = ['F16', 'Q8_0', 'Q6_K', 'Q4_K_M'];

/** @type {ListField[]} */
export const VARIED = [
  ...SAMPLING.flatMap(({ name, label, kind }) =>
    (kind === 'number' || kind === 'integer' ? [{ name: name.replace('generationParams', 'vary'), label, parse: NUMBERS[kind] }] : [])),
  { name: 'vary.formatter', label: 'Prompt formats', wide: true, hint: PRESETS.join(', '), parse: (word) => ({ preset: oneOf(PRESETS, word) }) },
  { name: 'vary.quantization', label: 'Quantizations', wide: true, hint: QUANTIZATIONS.join(', '), parse: (word) => oneOf(QUANTIZATIONS, word) },
  { name: 'vary.rewardRepo', label: 'Reward models', wide: true, hint: 'Repos, learned rewards, default or likelihood.', parse: String },
];

/** Turns each typed list into its values, and throws all that is mistyped at once. @param {Values} values @returns {Values} */
export function withLists(values) {
  const lists = { ...values };
  /** @type {UserError[]} */
  const faults = [];
  for (const { name, parse } of VARIED.filter((field) => field.name in values)) {
    try {
      lists[name] = String(values[name]).replaceAll('−', '-').match(/[^\s,]+/g)?.map(parse);
    } catch (error) {
      faults.push({ code: 'INVALID_INPUT', field: name, message: /** @type {Error} */ (error).message });
    }
  }
  if (faults.length) throw new ApiError(faults);
  return lists;
}
