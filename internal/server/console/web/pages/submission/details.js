// What a submission is made of.
import { h } from '../../ui/dom.js';
import { bytes, count, escaped, rankedBy, words } from '../../ui/format.js';
import { card, facts, note, submissionName, time } from '../../ui/parts.js';
import { SAMPLING, TEMPLATES } from '../submit/fields.js';

/** @import { Formatter, GenerationParams, Hold, Submission } from '../../api/types.js' */

/** @param {string | null} text */
const code = (text) => text && h('code', text);

/** @param {Submission} s */
export const aboutCard = (s) =>
  card('About', facts({
    Slug: code(s.slug),
    Aliases: s.aliases.map((alias) => alias.name).join(', '),
    Developer: [h('a', { href: `#/submissions?${new URLSearchParams({ developer: s.developer.uid })}` }, s.developer.uid), s.developer.isInternal && ' (internal)'],
    Kind: words(s.kind),
    'Model name': s.modelName,
    'Model group': s.modelGroup,
    'Ranking group': words(s.rankingGroup),
    Members: s.members.length > 0 && s.members.map((member) => h('div', submissionName(member))),
    Repo: s.modelRepo,
    'Language model': s.kind === 'ENDPOINT' && s.languageModel,
    Commit: code(s.revision),
    Subfolder: s.subfolder,
    'GGUF file': s.ggufFile,
    'Merged into': s.base && `${s.base.repo} at ${s.base.revision.slice(0, 12)}`,
    Architecture: s.modelArchitecture,
    Parameters: s.modelNumParameters != null && `${s.modelSize} (${count(s.modelNumParameters)})`,
    Quantization: s.quantization,
    'Ranked by': rankedBy(s),
    'Reward tokens': s.rewardTokens,
    Submitted: time(s.createdAt),
    'US Pacific date': s.usPacificDate,
    'Status since': time(s.statusChangedAt),
  }));

/** @param {GenerationParams} params */
export const samplingCard = (params) =>
  card('Sampling', facts(Object.fromEntries(SAMPLING.map(({ name, label, options }) => {
    const value = params[name.split('.')[1]];
    if (!Array.isArray(value)) return [label, options?.[String(value)] ?? value];
    return [label, value.length ? value.map((word) => [h('code', { class: 'chip' }, escaped(word)), ' ']) : 'None'];
  }))));

/** @param {string} title @param {Formatter} formatter */
export const formatCard = (title, formatter) =>
  card(title, formatter.own && note('From the model’s own chat template.'), facts(Object.fromEntries(TEMPLATES.map(({ name, label, options }) => {
    const value = String(formatter[name]);
    return [label, options ? options[value] : code(escaped(value)) || h('i', 'Empty')];
  })), 'stacked'));

/** @param {Hold[]} holds */
export const weightsCard = (holds) =>
  holds.length > 0 && card('Weights', holds.map(({ role, artifact }) => facts({
    [words(role)]: artifact.repo,
    Stored: artifact.status === 'READY' ? `${bytes(artifact.bytes)} as ${artifact.quantization}` : words(artifact.status),
    'SHA-256': code(artifact.sha256),
  })));
