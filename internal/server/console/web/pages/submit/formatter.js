// The fields of a prompt format: a preset, or templates that start from one.
import { request } from '../../api/client.js';
import { FORMAT } from '../../api/fragments.js';
import { fill, h } from '../../ui/dom.js';
import { field, fields, flattened } from '../../ui/form.js';
import { note } from '../../ui/parts.js';
import { problem } from '../../ui/states.js';
import { TEMPLATES } from './fields.js';

/** @import { Formatter } from '../../api/types.js' */

const PRESET = /* GraphQL */ `query Preset($preset: FormatterPreset!) { formatterPreset(preset: $preset) { ...Format } } ${FORMAT}`;
const PRESETS = {
  MODEL: 'The model’s own template', PYGMALION: 'Pygmalion', VICUNA: 'Vicuna', CHATML: 'ChatML', LLAMA3: 'Llama 3', MISTRAL: 'Mistral', GEMMA: 'Gemma',
};

/**
 * @param {'formatter' | 'rewardFormatter'} path
 * @param {string} hint What holds without a preset.
 * @param {Formatter | null | undefined} present The templates of the submission to start from.
 * @param {() => Promise<Record<string, any>>} dryRun Gives the report, which alone knows a model's own templates.
 */
export function formatterFields(path, hint, present, dryRun) {
  const label = path === 'formatter' ? 'Preset' : 'Reward preset';
  const presetField = field({ name: `${path}.preset`, label, hint, wide: true, options: { '': 'Default', ...PRESETS } }, present?.own ? 'MODEL' : '');
  const preset = /** @type {HTMLSelectElement} */ (presetField.querySelector('select'));
  const custom = h('input', { type: 'checkbox', checked: Boolean(present), onchange: update });
  const templates = h('fieldset', { class: 'templates' });

  /** @param {Formatter} formatter */
  const draw = (formatter) => fill(templates,
    note('Placeholders are {bot_name}, {user_name}, {memory}, {prompt} and {message}, and {if memory}…{else}…{end} is a choice. \\n is a line break, and {{ a brace.'),
    fields(TEMPLATES.map((one) => ({ ...one, name: `${path}.${one.name}` })), flattened(path, formatter)),
  );

  /** @param {string} chosen @returns {Promise<Formatter | null>} */
  const templatesOf = async (chosen) => (chosen === 'MODEL' ? (await dryRun())[path] : (await request(PRESET, { preset: chosen || 'PYGMALION' })).formatterPreset);

  async function loadPreset() {
    const chosen = preset.value;
    if (present && chosen === (present.own ? 'MODEL' : '')) return draw(present);
    try {
      const formatter = await templatesOf(chosen);
      if (chosen !== preset.value) return;
      if (formatter) draw(formatter);
      else fill(templates, note('There is no reward model to take them from.'));
    } catch (error) {
      fill(templates, problem(error, loadPreset));
    }
  }

  function update() {
    templates.hidden = templates.disabled = !custom.checked;
    if (custom.checked && !templates.firstChild) loadPreset();
  }

  preset.addEventListener('change', () => {
    fill(templates);
    update();
  });
  update();

  /** One model's own template does not suit the next, nor does a reward model's format. */
  function onAnotherRepo() {
    if (!present || (path === 'formatter' && !present.own)) return;
    present = null;
    custom.checked = false;
    if (preset.value === 'MODEL') preset.value = '';
    fill(templates);
    update();
  }
  return { onAnotherRepo, content: [h('div', { class: 'fields' }, presetField), h('label', { class: 'check' }, custom, 'Edit the templates'), templates] };
}
