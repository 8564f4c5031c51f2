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
const PRESETS = { PYGMALION: 'Pygmalion', VICUNA: 'Vicuna', CHATML: 'ChatML', LLAMA3: 'Llama 3', MISTRAL: 'Mistral', GEMMA: 'Gemma' };

/**
 * @param {'formatter' | 'rewardFormatter'} path
 * @param {string} fallback What holds without a preset.
 * @param {Formatter | null} [present] The templates of the submission to start from.
 */
export function formatterFields(path, fallback, present) {
  const label = path === 'formatter' ? 'Preset' : 'Reward preset';
  const presetField = field({ name: `${path}.preset`, label, options: { '': fallback, ...PRESETS } });
  const preset = /** @type {HTMLSelectElement} */ (presetField.querySelector('select'));
  const custom = h('input', { type: 'checkbox', checked: Boolean(present), onchange: update });
  const templates = h('fieldset', { class: 'templates' });

  /** @param {Formatter} formatter */
  const draw = (formatter) => fill(templates,
    note('Placeholders are {bot_name}, {user_name}, {memory}, {prompt} and {message}. \\n is a line break, and {{ a brace.'),
    fields(TEMPLATES.map((one) => ({ ...one, name: `${path}.${one.name}` })), flattened(path, formatter)),
  );

  async function loadPreset() {
    const chosen = preset.value;
    if (present && !chosen) return draw(present);
    try {
      const { formatterPreset } = await request(PRESET, { preset: chosen || 'PYGMALION' });
      if (chosen === preset.value) draw(formatterPreset);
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
  return [h('div', { class: 'fields' }, presetField), h('label', { class: 'check' }, custom, 'Edit the templates'), templates];
}
