// Fields that take slugs, and offer those of the submissions that can answer.
import { nodesOf, request } from '../api/client.js';
import { h } from './dom.js';
import { field } from './form.js';

/** @import { Submission } from '../api/types.js' */
/** @import { Context } from '../routes.js' */
/** @import { Field } from './form.js' */

const OFFERED = /* GraphQL */ `
  query Offered($first: Int, $developer: String) {
    submissions(first: $first, developer: $developer, where: { statusIn: [DEPLOYED, PROTECTED, INACTIVE], kindIn: [BASIC, BLEND, ENDPOINT] }) {
      edges { node { slug displayName } }
    }
  }`;

/** The newest of the viewer's team, or everyone's for an admin. @param {Context} context @returns {Promise<Submission[]>} */
export async function offeredSubmissions({ viewer, server, signal }) {
  const developers = !viewer || viewer.role === 'ADMIN' ? [null] : [viewer, ...viewer.teammates].map(({ uid }) => uid);
  const pages = await Promise.all(developers.map((developer) => request(OFFERED, { first: server.limits.pageSize, developer }, { signal })));
  return pages.flatMap(({ submissions }) => nodesOf(submissions));
}

/** @param {Submission} submission */
const option = ({ slug, displayName }) => h('option', { value: slug }, displayName === slug ? slug : `${displayName} (${slug})`);

/** @param {Field} description @param {Submission[]} offered @param {string | null} [value] */
export function slugField(description, offered, value) {
  const element = field({ ...description, wide: true }, value);
  const id = `offered-${description.name}`;
  element.querySelector('input')?.setAttribute('list', id);
  element.append(h('datalist', { id }, offered.map(option)));
  return element;
}

/** @param {Field} description @param {Submission[]} offered @param {string | null} [value] */
export function slugsField(description, offered, value) {
  const element = field({ ...description, kind: 'names', wide: true }, value);
  const list = /** @type {HTMLTextAreaElement} */ (element.querySelector('textarea'));
  const adder = h('select', { class: 'adder', 'aria-label': 'Add a submission', onchange }, h('option', { value: '' }, 'Add a submission…'), offered.map(option));
  function onchange() {
    list.value = [...new Set([...list.value.split(/[\s,]+/), adder.value])].filter(Boolean).join('\n');
    adder.value = '';
  }
  if (offered.length) element.append(adder);
  return element;
}
