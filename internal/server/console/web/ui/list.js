// A list that is read a page at a time. The address keeps its filters, and the cursors of the pages that lead to this one.
import { nodesOf } from '../api/client.js';
import { h, slot } from './dom.js';
import { filterBar } from './filters.js';
import { count, plural } from './format.js';
import { poll, reloader } from './reload.js';
import { empty } from './states.js';

/** @import { Connection } from '../api/types.js' */
/** @import { Context } from '../routes.js' */
/** @import { Child } from './dom.js' */
/** @import { Field } from './form.js' */

/**
 * @template T
 * @typedef {Omit<Connection<T>, 'totalCount'> & { totalCount?: number }} Page
 */

/**
 * @template T
 * @typedef {object} List
 * @property {string} noun What one row is.
 * @property {Field[]} [filters]
 * @property {(filter: Record<string, string | undefined>, after: string | undefined) => Promise<Page<T>>} read
 * @property {(rows: T[]) => Child} draw
 * @property {(filtered: boolean) => Child} nothing
 * @property {(row: T) => boolean} [changing] The list is read again while this holds for a row.
 */

/** A page of what is not a connection. @template T @param {T[]} rows @param {string | false} next The cursor, if more follows. @returns {Page<T>} */
export const pageOf = (rows, next) => ({ edges: rows.map((node) => ({ node })), pageInfo: { hasNextPage: Boolean(next), endCursor: next || null } });

/** Leaves out a value that a select does not offer, since anything can be typed into an address. @param {Field[]} filters @param {URLSearchParams} query */
const filterOf = (filters, query) =>
  Object.fromEntries(filters.flatMap(({ name, options }) => {
    const value = query.get(name)?.trim();
    return value && (!options || Object.hasOwn(options, value)) ? [[name, value]] : [];
  }));

/** @param {string} path @param {Record<string, string>} filter @param {string} name @param {string[]} trail */
function pageLink(path, filter, name, trail) {
  const query = String(new URLSearchParams([...Object.entries(filter), ...trail.map((cursor) => ['after', cursor])]));
  return h('a', { class: 'button', href: path + (query && `?${query}`) }, name);
}

/** @template T @param {Pick<Context, 'query' | 'signal'>} context @param {List<T>} list */
export async function pagedList({ query, signal }, { noun, filters = [], read, draw, nothing, changing }) {
  const path = location.hash.split('?')[0];
  let place = { filter: filterOf(filters, query), trail: query.getAll('after') };
  /** @type {{ page: Page<T>, at: typeof place } | undefined} */
  let shown;

  const view = slot((/** @type {typeof shown | null} */ data) => {
    if (!data) return null;
    const { page, at: { filter, trail } } = data;
    const rows = nodesOf({ totalCount: 0, ...page });
    if (!rows.length && !trail.length) return h('div', { class: 'card' }, nothing(Object.keys(filter).length > 0));
    const { hasNextPage, endCursor } = page.pageInfo;
    const paged = hasNextPage || trail.length > 0;
    return h('div', { class: 'card flush' },
      rows.length ? draw(rows) : empty('The list ends before this page'),
      h('div', { class: 'more' },
        h('span', { role: 'status' }, paged && `Page ${count(trail.length + 1)}: `, page.totalCount && paged ? `${count(rows.length)} of ` : '', plural(page.totalCount ?? rows.length, noun)),
        h('div', { class: 'actions' },
          trail.length > 0 && pageLink(path, filter, 'Previous', trail.slice(0, -1)),
          hasNextPage && pageLink(path, filter, 'Next', [...trail, String(endCursor)]),
        ),
      ),
    );
  });

  async function readPage() {
    const at = place;
    try {
      return { page: await read(at.filter, at.trail.at(-1)), at };
    } catch (error) {
      // The rows of the last filter would pass for those of this one.
      if (shown?.at !== place) view.update(null);
      throw error;
    }
  }
  const { trouble, refresh } = reloader(signal, readPage, (data) => {
    shown = data;
    view.update(data);
  });

  const bar = filters.length > 0 && filterBar(filters, new URLSearchParams(place.filter), (changed) => {
    place = { filter: filterOf(filters, changed), trail: [] };
    refresh();
  });
  await refresh();
  if (changing) poll(signal, refresh, () => Boolean(shown?.page.edges.some(({ node }) => changing(node))));
  return { content: [bar, trouble, view.element], refresh };
}

export const nothingMatches = () => empty('Nothing matches', h('p', 'Try fewer filters.'));
