// The fields of a prompt format: a preset, or templates that start from one.
import { request } from '../../api/client.js';
import { FORMAT } from '../../api/fragments.js';
import { fill, h } from '../../ui/dom.js';
import { field, fields, setValue } from '../../ui/form.js';
import { note } from '../../ui/parts.js';
import { loading, notice, problem } from '../../ui/states.js';
import { TEMPLATES } from './fields.js';

/** @import { Formatter } from '../../api/types.js' */
/** @import { Control } from '../../ui/form.js' */

const PRESET = /* GraphQL */ `query Preset($preset: FormatterPreset!) { formatterPreset(preset: $preset) { ...Format } } ${FORMAT}`;
const PRESETS = {
  MODEL: 'The model’s own template', PYGMALION: 'Pygmalion', VICUNA: 'Vicuna', CHATML: 'ChatML', LLAMA3: 'Llama 3', MISTRAL: 'Mistral', GEMMA: 'Gemma',
};

/**
 * @param {'formatter' | 'rewardFormatter'} path
 * @param {string} hint What holds without a preset.
 * @param {Formatter | null | undefined} present The templates of the submission to start from.
 * @param {() => Promise<Record<string, any>>} dryRun Gives the report, which alone knows a model's own templates and its default.
 */
export function formatterFields(path, hint, present, dryRun) {
  const label = path === 'formatter' ? 'Preset' : 'Reward preset';
  const presetField = field({ name: `${path}.preset`, label, hint, wide: true, options: { '': 'Default', ...PRESETS } }, present?.own ? 'MODEL' : '');
  const preset = /** @type {HTMLSelectElement} */ (presetField.querySelector('select'));
  const custom = h('input', { type: 'checkbox', checked: Boolean(present), onchange: update });
  const news = h('div', { class: 'slot' });
  const discard = h('button', { type: 'button', hidden: true, onclick: discardTyped }, 'Discard my changes');
  const templates = h('fieldset', { class: 'templates', hidden: true, disabled: true },
    note('Placeholders are {bot_name}, {user_name}, {memory}, {prompt} and {message}, and {if memory}…{else}…{end} is a choice. \\n is a line break, and {{ a brace.'),
    fields(TEMPLATES.map((one) => ({ ...one, name: `${path}.${one.name}` }))),
    h('div', { class: 'actions' }, discard),
  );
  const controls = /** @type {Control[]} */ ([...templates.querySelectorAll('[data-kind]')]);
  /** The fields that the user has changed, which no preset overwrites. @type {Set<EventTarget | null>} */
  const typed = new Set();
  /** What the other fields hold. @type {Formatter | null} */
  let base = null;
  /** Whether the form, and not its user, has set the preset to the model's own. */
  let presetFollowsRepo = Boolean(present?.own);
  let loads = 0;

  function draw() {
    for (const control of controls) if (base && !typed.has(control)) setValue(control, base[control.name.split('.')[1]]);
    templates.hidden = templates.disabled = !custom.checked || !base;
    discard.hidden = !typed.size;
  }

  function discardTyped() {
    typed.clear();
    draw();
    fill(news);
    controls[0].focus();
    // The dry run that is shown no longer holds.
    custom.dispatchEvent(new Event('input', { bubbles: true }));
  }

  const fromRepo = () => ['', 'MODEL'].includes(preset.value);

  /** @returns {Promise<Formatter | null>} */
  async function startingPoint() {
    if (present && preset.value === (present.own ? 'MODEL' : '')) return present;
    return fromRepo() ? (await dryRun())[path] : (await request(PRESET, { preset: preset.value })).formatterPreset;
  }

  async function update() {
    const load = ++loads;
    draw();
    fill(news, custom.checked && loading('Reading the templates'));
    if (!custom.checked) return;
    try {
      const formatter = await startingPoint();
      if (load !== loads) return;
      base = formatter;
      // Templates that come without this preset are not taken for the model's own.
      if (formatter?.own && !preset.value) {
        preset.value = 'MODEL';
        presetFollowsRepo = true;
      }
      draw();
      fill(news, !formatter && note('There is no reward model to take them from.'), formatter && typed.size > 0 && notice('info', 'The templates that you changed stay as you typed them.'));
    } catch (error) {
      if (load !== loads) return;
      if (!typed.size) base = null;
      draw();
      fill(news, problem(error, update));
    }
  }

  templates.addEventListener('input', (event) => {
    typed.add(event.target);
    discard.hidden = false;
  });
  preset.addEventListener('change', () => {
    presetFollowsRepo = false;
    update();
  });

  /** One model's own template does not suit the next, nor does a reward model's format. */
  function onAnotherRepo() {
    if (present && path === 'formatter' && !present.own) return;
    if (present && !typed.size) custom.checked = false;
    present = null;
    if (!fromRepo()) return;
    loads++;
    if (presetFollowsRepo) preset.value = '';
    if (!typed.size) base = null;
    fill(news);
    draw();
  }

  /** @param {HTMLElement} control A field that says which model the templates come from. */
  function follow(control) {
    control.addEventListener('input', onAnotherRepo);
    control.addEventListener('change', update);
  }

  base = present ?? null;
  draw();
  return { follow, content: [h('div', { class: 'fields' }, presetField), h('label', { class: 'check' }, custom, 'Edit the templates'), news, templates] };
}
