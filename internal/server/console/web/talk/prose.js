// Shows the part of Markdown that chat models write: *actions*, **emphasis**, lists and code. It only ever builds these
// elements around text, so a link, an image or a tag stays as it was written.
import { h } from '../ui/dom.js';

/** @import { Child } from '../ui/dom.js' */
/** @typedef {{ indent: number, number?: string, lines: string[] }} Item */

// Only the name of a language may follow, since that is not shown.
const FENCE = /^ *(`{3,}) ?[\w+#.-]* *$/;
// "* waves *" is an action, and no bullet.
const ITEM = /^(?!\* [^*]*\*$)( *)(?:[-+*•]|(\d{1,9})[.)]) +(\S.*)$/;
// Stars count only if they hug their text and do not stand inside a word or a product, as in 2*3*4.
const SPAN = /`([^`\n]+)`|(?<![A-Za-z\d*])(\*{1,3})(?![\s*])((?:[^*\n]|(?<=\s)\*\*[^*\n]+\*\*)+?)(?<!\s)\2(?![A-Za-z\d*])/g;
/** Deeper items join the list above them. */
const MAX_DEPTH = 4;

/** @param {string} text @returns {Child[]} */
function spans(text) {
  const parts = [];
  let end = 0;
  for (const { 0: whole, 1: code, 2: stars, 3: inner, index } of text.matchAll(SPAN)) {
    const content = code ? h('code', { dir: 'ltr' }, code) : stars.length > 1 ? h('strong', spans(inner)) : spans(inner);
    parts.push(text.slice(end, index), stars?.length % 2 ? h('em', content) : content);
    end = index + whole.length;
  }
  return [...parts, text.slice(end)];
}

/** Takes the items of one list from the front, with the lists inside them. @param {Item[]} items @returns {HTMLElement} */
function takeList(items, depth = 1) {
  const { indent, number } = items[0];
  const list = h(number ? 'ol' : 'ul');
  while (items.length && items[0].indent >= indent) {
    const [item] = items;
    if (item.indent > indent && depth < MAX_DEPTH) {
      list.lastElementChild?.append(takeList(items, depth + 1));
      continue;
    }
    if (!item.number !== !number) break;
    items.shift();
    list.append(h('li', { dir: 'auto', value: item.number }, spans(item.lines.join('\n'))));
  }
  return list;
}

/** @param {string[]} lines */
function takeLists(lines) {
  /** @type {Item[]} */
  const items = [];
  while (lines.length) {
    const match = ITEM.exec(lines[0]);
    if (match) items.push({ indent: match[1].length, number: match[2], lines: [match[3]] });
    else if (/^ +\S/.test(lines[0]) && !FENCE.test(lines[0])) items[items.length - 1].lines.push(lines[0].trim());
    else break;
    lines.shift();
  }
  const lists = [];
  while (items.length) lists.push(takeList(items));
  return lists;
}

/** A reply that is cut or still coming has no closing fence. @param {string[]} lines @param {string} fence */
function takeCode(lines, fence) {
  const end = lines.findIndex((line, i) => i > 0 && line.trim().startsWith(fence) && /^`+$/.test(line.trim()));
  const taken = lines.splice(0, end < 0 ? lines.length : end + 1);
  const code = taken.slice(1, end < 0 ? undefined : -1).join('\n');
  return h('pre', { dir: 'ltr' }, h('code', code.trim() ? code : taken.join('\n')));
}

/** @param {string[]} lines */
function takeParagraph(lines) {
  const end = lines.findIndex((line) => !line.trim() || FENCE.test(line) || ITEM.test(line));
  return h('p', { dir: 'auto' }, spans(lines.splice(0, end < 0 ? lines.length : end).join('\n')));
}

/** Returns a text's paragraphs, lists and blocks of code, each in the direction of its own script. @param {string} text */
export function prose(text) {
  const lines = text.trim().split(/\r\n?|\n/);
  const blocks = [];
  while (lines.length) {
    const fence = FENCE.exec(lines[0])?.[1];
    if (!lines[0].trim()) lines.shift();
    else if (fence) blocks.push(takeCode(lines, fence));
    else if (ITEM.test(lines[0])) blocks.push(...takeLists(lines));
    else blocks.push(takeParagraph(lines));
  }
  return blocks;
}
