// Forms whose fields are named by their paths in the input, such as `generationParams.topP`.
// A `userErrors` entry names the same path, and so finds its field.
import { ApiError } from '../api/client.js';
import { fill, h } from './dom.js';
import { escaped, plural, unescaped } from './format.js';
import { notice, problem } from './states.js';

/** @import { UserError } from '../api/types.js' */
/** @import { Child } from './dom.js' */
/** @typedef {HTMLInputElement | HTMLTextAreaElement | HTMLSelectElement} Control */
/** @typedef {Record<string, unknown>} Values By path. */

/**
 * @typedef {object} Field
 * @property {string} name
 * @property {string} label
 * @property {keyof typeof KINDS} [kind] `text` by default.
 * @property {Record<string, string>} [options] A select's labels, by value.
 * @property {string} [hint]
 * @property {string} [placeholder]
 * @property {boolean} [required]
 * @property {boolean} [wide]
 */

/** @param {string} text @param {RegExp} pattern @param {string} wanted */
function parseNumber(text, pattern, wanted) {
  // Many phones' keypads have a comma and no point.
  const typed = text.trim().replace('−', '-').replace(',', '.');
  if (typed && !pattern.test(typed)) throw new RangeError(`"${text.trim()}" is not ${wanted}.`);
  return typed ? Number(typed) : undefined;
}

/** How each kind reads what was typed. Undefined leaves the field out of the input. */
const KINDS = /** @satisfies {Record<string, (text: string) => unknown>} */ ({
  text: (text) => text.trim() || undefined,
  secret: (text) => text.trim() || undefined,
  prose: (text) => text || undefined,
  integer: (text) => parseNumber(text, /^-?\d{1,9}$/, 'a whole number of up to nine digits'),
  number: (text) => parseNumber(text, /^-?(\d+\.?\d*|\.\d+)(e-?\d{1,2})?$/, 'a number'),
  boolean: (text) => (text ? text === 'true' : undefined),
  template: unescaped,
  lines: (text) => text.match(/[^\n]+/g)?.map(unescaped),
  names: (text) => text.match(/[^\s,]+/g) ?? undefined,
});

/** @param {Field['kind']} kind @param {unknown} value */
function textOf(kind, value) {
  if (Array.isArray(value)) return value.map(escaped).join('\n');
  return kind === 'template' ? escaped(String(value ?? '')) : String(value ?? '');
}

/** @param {Field} field */
function controlOf({ kind = 'text', options }) {
  if (options) return h('select', Object.entries(options).map(([value, label]) => h('option', { value }, label)));
  if (kind === 'prose') return h('textarea', { rows: 3 });
  const exact = { autocomplete: 'off', autocapitalize: 'off', spellcheck: 'false' };
  if (kind === 'lines' || kind === 'names') return h('textarea', { rows: 3, ...exact });
  return h('input', { type: kind === 'secret' ? 'password' : 'text', inputmode: kind === 'integer' && 'numeric', ...exact });
}

/** @param {Field} field @param {unknown} [value] */
export function field(field, value) {
  const { name, label, kind = 'text', hint, placeholder = '', required = false, wide } = field;
  const id = `field-${name}`;
  const control = Object.assign(controlOf(field), { id, name, required });
  if (value != null) control.value = textOf(kind, value);
  if (placeholder) control.setAttribute('placeholder', placeholder);
  control.dataset.kind = kind;
  control.setAttribute('aria-describedby', `${id}-fault ${id}-hint`);
  return h('div', { class: wide ? 'field whole' : 'field' },
    h('label', { for: id }, label), control,
    h('p', { class: 'fault', id: `${id}-fault` }), h('p', { class: 'hint', id: `${id}-hint` }, hint),
  );
}

/** @param {Field[]} list @param {Values} [values] */
export const fields = (list, values = {}) => h('div', { class: 'fields' }, list.map((one) => field(one, values[one.name])));

/** @param {Element} parent */
const controlsIn = (parent) => /** @type {Control[]} */ ([...parent.querySelectorAll('[data-kind]:enabled')]);

/** Throws all that is mistyped or missing at once. @param {Element} parent @returns {Values} */
export function readValues(parent) {
  /** @type {UserError[]} */
  const faults = [];
  const entries = controlsIn(parent).map(({ name, value, required, dataset }) => {
    try {
      if (required && !value.trim()) throw new RangeError('Fill this in.');
      return [name, KINDS[/** @type {keyof typeof KINDS} */ (dataset.kind)](value)];
    } catch (error) {
      faults.push({ code: 'INVALID_INPUT', field: name, message: /** @type {Error} */ (error).message });
      return [name, undefined];
    }
  });
  if (faults.length) throw new ApiError(faults);
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

/** `{ 'a.b': 1 }` becomes `{ a: { b: 1 } }`. @param {Values} values */
export function nested(values) {
  /** @type {Record<string, any>} */
  const input = {};
  for (const [path, value] of Object.entries(values)) {
    const [outer, inner] = path.split('.');
    input[outer] = inner ? { ...input[outer], [inner]: value } : value;
  }
  return input;
}

/** The reverse, for one object. @param {string} outer @param {object | null} object @returns {Values} */
export const flattened = (outer, object) => Object.fromEntries(Object.entries(object ?? {}).map(([inner, value]) => [`${outer}.${inner}`, value]));

/** @param {HTMLFormElement} element @param {UserError[]} faults @returns {UserError[]} Those that name no field of this form. */
function markFaults(element, faults) {
  const controls = controlsIn(element);
  const concerns = (/** @type {UserError} */ fault, /** @type {Control} */ { name }) => `${fault.field}.`.startsWith(`${name}.`);
  for (const control of controls) {
    const own = faults.filter((fault) => concerns(fault, control));
    control.ariaInvalid = own.length ? 'true' : null;
    fill(/** @type {Element} */ (control.nextElementSibling), own.map((fault) => fault.message).join(' '));
    if (own.length) control.closest('details')?.setAttribute('open', '');
  }
  controls.find((control) => control.ariaInvalid)?.focus();
  return faults.filter((fault) => !controls.some((control) => concerns(fault, control)));
}

/**
 * A form that sends one thing at a time, keeps what was typed, and shows each fault by its field.
 * @param {Child} content @param {Child} buttons
 * @param {(values: Values, button: string) => Promise<unknown>} send Gets the value of the button that was pressed.
 */
export function form(content, buttons, send) {
  const outcome = h('div', { class: 'slot' });
  const element = h('form', { novalidate: true, onsubmit }, content, outcome, h('div', { class: 'actions' }, buttons));

  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (element.ariaBusy) return;
    element.ariaBusy = 'true';
    event.submitter?.classList.add('busy');
    fill(outcome);
    markFaults(element, []);
    try {
      await send(readValues(element), event.submitter?.getAttribute('value') ?? '');
    } catch (error) {
      if (!element.isConnected) return;
      if (!(error instanceof ApiError)) return fill(outcome, problem(error));
      const rest = markFaults(element, error.faults);
      const marked = element.querySelectorAll('[aria-invalid]').length;
      fill(outcome, rest.length > 0 && problem(new ApiError(rest)), marked > 1 && notice('error', `${plural(marked, 'field')} above need a change.`));
    } finally {
      element.ariaBusy = null;
      event.submitter?.classList.remove('busy');
    }
  }
  return element;
}
