// Builds elements. A string always becomes a text node, so nothing that a model or a user wrote can become markup.
import { whenReleased } from './press.js';

/** @typedef {Node | string | number | false | null | undefined | readonly unknown[]} Child Lists may nest. */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes */

/** @param {unknown[]} children */
const nodes = (children) =>
  children
    .flat(Infinity)
    .filter((child) => child != null && child !== false && child !== '')
    .map((child) => (child instanceof Node ? child : String(child)));

/** @template {HTMLElement | SVGElement} E @param {E} element @param {(Attributes | Child)[]} parts */
function build(element, parts) {
  const attributes = parts[0]?.constructor === Object ? /** @type {Attributes} */ (parts.shift()) : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === 'function') element.addEventListener(name.slice('on'.length), value);
    // The content security policy forbids the style attribute, but not this.
    else if (name.startsWith('--')) element.style.setProperty(name, String(value));
    else if (value != null && value !== false) element.setAttribute(name, value === true ? '' : String(value));
  }
  element.append(...nodes(parts));
  return element;
}

/**
 * `h('a', { href, onclick, '--width': '40%' }, 'text', child)`. The attributes may be left out.
 * @template {keyof HTMLElementTagNameMap} T @param {T} tag @param {(Attributes | Child)[]} parts
 */
export const h = (tag, ...parts) => build(document.createElement(tag), parts);

/** @template {keyof SVGElementTagNameMap} T @param {T} tag @param {(Attributes | Child)[]} parts */
export const svg = (tag, ...parts) => build(document.createElementNS('http://www.w3.org/2000/svg', tag), parts);

/** @param {string} selector */
export const find = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

/** Replaces an element's content. If a link or button in it had the focus, its like gets it. @param {Element} element @param {Child[]} children */
export function fill(element, ...children) {
  const focused = element.contains(document.activeElement) ? document.activeElement : null;
  element.replaceChildren(...nodes(children));
  if (!focused || focused.isConnected) return;
  const like = [...element.querySelectorAll(focused.tagName)].find((other) => other.textContent === focused.textContent);
  /** @type {HTMLElement | undefined} */ (like)?.focus({ preventScroll: true });
}

/**
 * A part of a live page. It is drawn again only when its data differs, so that a selection or an open panel in it lasts,
 * and never in the middle of a click.
 * @template T @param {(data: T) => Child} draw
 */
export function slot(draw) {
  const element = h('div', { class: 'slot' });
  let drawn = '';
  return {
    element,
    /** @param {T} data */
    update(data) {
      const json = JSON.stringify(data);
      const redraw = () => {
        if (json !== drawn) fill(element, draw(data));
        drawn = json;
      };
      if (element.isConnected) whenReleased(element, redraw);
      else redraw();
    },
  };
}
