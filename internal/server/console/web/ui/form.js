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
/** @typedef {{ values: Values, faults: UserError[] }} Reading */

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
  // An input would drop the line breaks of what is pasted.
  if (kind === 'template') return h('textarea', { rows: 1, ...exact });
  return h('input', { type: kind === 'secret' ? 'password' : 'text', inputmode: kind === 'integer' && 'numeric', ...exact });
}

/** Shows a value as it would be typed. @param {Control} control @param {unknown} value */
export function setValue(control, value) {
  control.value = textOf(/** @type {Field['kind']} */ (control.dataset.kind), value);
}

/** The letters of an option that fit into one column of a form. */
const SHORT_OPTION = 10;

/** @param {Field} field @param {unknown} [value] */
export function field(field, value) {
  const { name, label, kind = 'text', hint, placeholder = '', required = false, wide, options = {} } = field;
  const id = `field-${name}`;
  const control = Object.assign(controlOf(field), { id, name, required });
  if (placeholder) control.setAttribute('placeholder', placeholder);
  control.dataset.kind = kind;
  if (value != null) setValue(control, value);
  control.setAttribute('aria-describedby', `${id}-fault ${id}-hint`);
  const long = Object.values(options).some((option) => option.length > SHORT_OPTION);
  return h('div', { class: wide ? 'field whole' : long ? 'field double' : 'field' },
    h('label', { for: id }, label), control,
    h('p', { class: 'fault', id: `${id}-fault` }), h('p', { class: 'hint', id: `${id}-hint` }, hint),
  );
}

/** @param {Field[]} list @param {Values} [values] */
export const fields = (list, values = {}) => h('div', { class: 'fields' }, list.map((one) => field(one, values[one.name])));

/** @param {string} title @param {boolean} open @param {Child[]} children */
export const group = (title, open, ...children) => h('details', { class: 'group', open }, h('summary', title), children);

/** @param {Element} parent */
const controlsIn = (parent) => /** @type {Control[]} */ ([...parent.querySelectorAll('[data-kind]:enabled')]);

/** Returns what can be read, and the faults of all that is mistyped or missing. @param {Element} parent @returns {Reading} */
export function readFields(parent) {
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
  return { values: Object.fromEntries(entries.filter(([, value]) => value !== undefined)), faults };
}

/** Throws all that is mistyped or missing at once. @param {Element} parent */
export function readValues(parent) {
  const { values, faults } = readFields(parent);
  if (faults.length) throw new ApiError(faults);
  return values;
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
 * Adds what the server finds wrong with the other fields, so that one typo does not hide the rest.
 * @param {Reading} reading @param {(reading: Reading) => Promise<unknown>} [review]
 */
async function allFaults(reading, review) {
  const found = await review?.(reading).then(() => [], (error) => (error instanceof ApiError ? error.faults : [])) ?? [];
  return [...reading.faults, ...found.filter(({ field }) => field && !reading.faults.some((known) => known.field === field))];
}

/**
 * A form that sends one thing at a time, keeps what was typed, and shows each fault by its field.
 * @param {Child} content @param {Child} buttons
 * @param {(values: Values, button: string) => Promise<unknown>} send Gets the value of the button that was pressed.
 * @param {(reading: Reading) => Promise<unknown>} [review] Has the server check a form with a typo in it. It must store nothing.
 */
export function form(content, buttons, send, review) {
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
      const reading = readFields(element);
      if (reading.faults.length) throw new ApiError(await allFaults(reading, review));
      await send(reading.values, event.submitter?.getAttribute('value') ?? '');
    } catch (error) {
      if (!element.isConnected) return;
      if (!(error instanceof ApiError)) return fill(outcome, problem(error));
      const rest = markFaults(element, error.faults);
      const marked = element.querySelectorAll('[aria-invalid]').length;
      fill(outcome, rest.length > 0 && problem(new ApiError(rest)), marked > 1 && notice('error', `${plural(marked, 'field')} above need a change.`));
      // Enter sends a long form from a field that is far from its end.
      if (!marked) outcome.firstElementChild?.scrollIntoView({ block: 'nearest' });
    } finally {
      element.ariaBusy = null;
      event.submitter?.classList.remove('busy');
    }
  }
  return element;
}
