// The fields of the submit forms. A placeholder is what the server takes if the field stays empty.

/** @import { Field } from '../../ui/form.js' */

/** @type {Field[]} */
export const REPO = [
  {
    name: 'modelRepo', label: 'Repo', required: true, wide: true, placeholder: 'owner/name',
    hint: 'On Hugging Face, such as HuggingFaceTB/SmolLM2-135M-Instruct, or in the server’s models folder. The address of its page will do.',
  },
];

/** @type {Field[]} */
export const WEIGHTS = [
  { name: 'revision', label: 'Revision', hint: 'A branch, tag or commit.' },
  { name: 'subfolder', label: 'Subfolder', hint: 'If the model is not at the top of the repo.' },
  { name: 'baseRepo', label: 'Base', hint: 'For a LoRA adapter, if not the model that it names.' },
  { name: 'ggufFile', label: 'GGUF file', hint: 'If the repo has several. A word of its name will do, such as Q4_K_M.' },
  {
    name: 'quantization', label: 'Quantization', hint: 'By size: Q8_0 below 3B, else Q4_K_M.',
    options: { '': 'By size', F16: 'F16', Q8_0: 'Q8_0', Q6_K: 'Q6_K', Q4_K_M: 'Q4_K_M', ORIGINAL: 'As the GGUF file has it' },
  },
  { name: 'hubToken', label: 'Hub token', kind: 'secret', hint: 'For a private or gated repo. Stored encrypted.' },
];

/** @type {Field[]} */
export const NAMES = [
  { name: 'displayName', label: 'Display name', hint: 'Shown on the leaderboard.' },
  { name: 'modelName', label: 'Model name', hint: 'The slug by default.' },
  { name: 'modelGroup', label: 'Model group', hint: 'Groups the variants of one model.' },
  {
    name: 'private', label: 'Visibility', kind: 'boolean', hint: 'A private one takes no public battles.',
    options: { '': 'As its source is', false: 'Public', true: 'Private' },
  },
  {
    name: 'unlisted', label: 'In the arena', kind: 'boolean', hint: 'An unlisted one only answers chats and takes part in experiments.',
    options: { '': 'Listed', true: 'Unlisted' },
  },
];

/** @type {Field[]} */
export const SAMPLING = /** @type {Field[]} */ ([
  { name: 'temperature', label: 'Temperature', kind: 'number', placeholder: '1' },
  { name: 'topP', label: 'Top P', kind: 'number', placeholder: '1' },
  { name: 'minP', label: 'Min P', kind: 'number', placeholder: '0' },
  { name: 'topK', label: 'Top K', kind: 'integer', placeholder: '40' },
  { name: 'presencePenalty', label: 'Presence penalty', kind: 'number', placeholder: '0' },
  { name: 'frequencyPenalty', label: 'Frequency penalty', kind: 'number', placeholder: '0' },
  { name: 'repetitionPenalty', label: 'Repetition penalty', kind: 'number', placeholder: '1' },
  { name: 'maxInputTokens', label: 'Max input tokens', kind: 'integer', placeholder: '1024' },
  { name: 'maxOutputTokens', label: 'Max output tokens', kind: 'integer', placeholder: '64' },
  { name: 'bestOf', label: 'Best of', kind: 'integer', placeholder: '8', hint: 'Candidates a reply.' },
  {
    name: 'trimUnfinished', label: 'A cut reply', kind: 'boolean', hint: 'Trimmed, it ends at its last whole sentence.',
    options: { '': 'Default', true: 'Is trimmed', false: 'Stays as it is' },
  },
  { name: 'stoppingWords', label: 'Stopping words', kind: 'lines', hint: 'One a line. \\n is a line break.' },
]).map((field) => ({ ...field, name: `generationParams.${field.name}` }));

export const ENDPOINT_SAMPLING = SAMPLING.filter(({ name }) => !/bestOf|topK|minP/.test(name));
export const ENDPOINT_NAMES = NAMES.filter(({ name }) => name !== 'modelName');

/** An empty list of stopping words can mean the default or none. It is no field of the API. @type {Field} */
export const NO_STOPPING_WORDS = {
  name: 'noStoppingWords', label: 'If none is listed', kind: 'boolean', hint: 'By default a line break, unless the format ends its own turn.',
  options: { '': 'Use the default', true: 'Stop at no word' },
};

/** @type {Field[]} */
export const REWARD = [
  { name: 'rewardRepo', label: 'Reward repo', placeholder: 'default', wide: true, hint: 'A sequence classifier, a learned reward, default for the operator’s, or likelihood for none.' },
  { name: 'rewardRevision', label: 'Reward revision' },
  { name: 'rewardLabel', label: 'Reward label', hint: 'The output that counts. Check lists them.' },
  { name: 'rewardDirection', label: 'Reward direction', options: { '': 'By its name', MAXIMIZE: 'Maximize', MINIMIZE: 'Minimize' } },
  {
    name: 'rewardEndToken', label: 'End token', kind: 'boolean', hint: 'Follows the reply, as TRL trains a decoder.',
    options: { '': 'By the model', true: 'Add it', false: 'Leave it out' },
  },
  { name: 'rewardTokens', label: 'Reward tokens', kind: 'integer', placeholder: '256', hint: 'How much of the end it reads.' },
];

/** Their names lack the `formatter.` or `rewardFormatter.` @type {Field[]} */
export const TEMPLATES = [
  { name: 'memoryTemplate', label: 'Memory', kind: 'template', wide: true },
  { name: 'promptTemplate', label: 'Example prompt', kind: 'template', wide: true },
  { name: 'botTemplate', label: 'Bot message', kind: 'template', wide: true },
  { name: 'userTemplate', label: 'User message', kind: 'template', wide: true },
  { name: 'responseTemplate', label: 'Response', kind: 'template', wide: true },
  { name: 'truncateByMessage', label: 'Old messages are', kind: 'boolean', options: { false: 'Cut inside', true: 'Dropped whole' } },
];

/** @type {Field[]} */
export const MEMBERS = [
  { name: 'members', label: 'Members', kind: 'names', required: true, wide: true, hint: 'The slugs of 2 to 16 deployed submissions, one a line.' },
];

/** @type {Field[]} */
export const ENDPOINT = [
  { name: 'name', label: 'Name', required: true, hint: 'Its slug is made from this.' },
  { name: 'url', label: 'Base address', required: true, hint: 'It ends in /v1, and is never shown.' },
  { name: 'model', label: 'Model', required: true, hint: 'The server’s name for it.' },
  { name: 'apiKey', label: 'Its key', kind: 'secret', hint: 'Stored encrypted.' },
];
