// Links that look like buttons, and the page that has only a way back.
import { h } from './dom.js';

/** @param {string} href @param {string} name */
export const buttonLink = (href, name) => h('a', { class: 'button', href }, name);

/** @param {string} href @param {string} name */
export const primaryLink = (href, name) => h('a', { class: 'button primary', href }, name);

/** A whole page, for what is not there or not allowed. @param {string} title @param {string} text @param {string} href @param {string} name */
export const deadEnd = (title, text, href, name) => h('div', { class: 'empty' }, h('h1', title), h('p', text), buttonLink(href, name));
