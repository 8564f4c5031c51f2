// Numbers, times and enum values as people read them.

/** Stands for a value that there is none of. */
export const NONE = '–';

/** @param {number} n */
export const count = (n) => Math.round(n).toLocaleString('en');

/** @param {number} n @param {string} noun */
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? '' : 's'}`;

/** @param {number} n */
export const short = (n) => n.toLocaleString('en', { maximumSignificantDigits: 3 });

/** @param {number} share */
export const percent = (share) => `${(100 * share).toFixed(1)}%`;

/** @param {number} n */
export const signed = (n) => n.toLocaleString('en', { maximumFractionDigits: 0, signDisplay: 'exceptZero' });

/** @param {{ low: number, high: number }} interval */
export const margin = ({ low, high }) => `± ${Math.round((high - low) / 2)}`;

/** What a rating rests on, or null where that is not known. @param {{ numVoters?: number }} rating */
export const voters = ({ numVoters }) => (numVoters ? (numVoters === 1 ? 'one voter’s taste' : plural(numVoters, 'voter')) : null);

/** @param {string} reason The `ineligibleReason` of a submission that is not imported. */
export const provisional = (reason) => `Provisional: ${reason
  .replace(/^num_battles<(\d+)$/, 'under $1 battles')
  .replace(/^max_output_tokens!=(\d+)$/, 'its output limit is not $1 tokens')
  .replace('model is not deployable', 'its deploy has failed')}`;

/** @param {{ rewardModel: string | null, rewardLabel: string | null, rewardDirection: string | null }} source */
export const rankedBy = ({ rewardModel, rewardLabel, rewardDirection }) =>
  (rewardDirection ? `${rewardModel}, to ${rewardDirection.toLowerCase()} ${rewardLabel ?? 'its last label'}` : rewardModel);

/** Whether a safety score is the word list's. @param {{ judge: string }} score */
export const swearingOnly = ({ judge }) => judge.includes('swearing only');

/** @param {number} n */
export function bytes(n) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(n, 1)) / 3));
  return `${short(n / 1000 ** power)} ${['B', 'kB', 'MB', 'GB', 'TB'][power]}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  if (seconds < 0.9995) return `${seconds < 0.01 ? (seconds * 1000).toFixed(1) : Math.round(seconds * 1000)} ms`;
  if (seconds < 60) return `${short(seconds)} s`;
  const whole = Math.round(seconds);
  if (whole < 3600) return `${Math.floor(whole / 60)} min ${whole % 60} s`;
  return `${Math.floor(whole / 3600)} h ${Math.floor((whole % 3600) / 60)} min`;
}

/** @param {string | number} at */
export const dateTime = (at) => new Date(at).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' });

/** @param {string | number} at */
export const clock = (at) => new Date(at).toLocaleTimeString(undefined, { hourCycle: 'h23', timeStyle: 'medium' });

/** @type {Record<string, string>} */
const SPELLINGS = { TORNDOWN: 'Torn down', AB_TEST: 'A/B test', BASIC: 'Model' };

/** `STRESS_CHECK` becomes "Stress check". @param {string} name */
export const words = (name) => SPELLINGS[name] ?? name[0].toUpperCase() + name.slice(1).toLowerCase().replaceAll('_', ' ');

/** Makes line breaks and tabs visible, as the forms take them. @param {string} text */
export const escaped = (text) => text.replace(/[\\\n\r\t]/g, (character) => JSON.stringify(character).slice(1, -1));

/** @param {string} text */
export const unescaped = (text) => text.replace(/\\[\\nrt]/g, (escape) => JSON.parse(`"${escape}"`));
