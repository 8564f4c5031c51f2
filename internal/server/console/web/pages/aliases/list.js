import { request } from '../../api/client.js';
import { ADMINS, isAmong } from '../../api/roles.js';
import { ask } from '../../ui/dialog.js';
import { h } from '../../ui/dom.js';
import { pageOf, pagedList } from '../../ui/list.js';
import { badge, heading, submissionName, table } from '../../ui/parts.js';
import { empty } from '../../ui/states.js';
import { verbButton } from '../submission/verbs.js';
import { CREATE, aliasLink } from './verbs.js';

/** @import { Alias } from '../../api/operator-types.js' */
/** @import { Context } from '../../routes.js' */

const ALIASES = /* GraphQL */ `query Aliases { aliases { name warnings submission { slug displayName status } } }`;

/** @param {AbortSignal} signal @returns {Promise<Alias[]>} */
export const readAliases = async (signal) => (await request(ALIASES, {}, { signal })).aliases;

/** Nothing lists the deleted ones, so they are found by name. */
function findDeleted() {
  const fields = [{ name: 'name', label: 'Alias', required: true, wide: true }];
  ask({ title: 'Find a deleted alias', text: 'It keeps its history, and can be brought back.', verb: 'Find', fields }, async ({ name }) => {
    location.hash = `#/aliases/${encodeURIComponent(String(name).toLowerCase())}`;
  });
}

/** @param {Context} context */
export async function aliasesPage(context) {
  const admin = isAmong(context.viewer, ADMINS);
  const list = await pagedList(context, {
    noun: 'name',
    read: async () => pageOf(await readAliases(context.signal), false),
    draw: (rows) => table('Aliases', [
      { title: 'Alias', class: 'name', cell: ({ name }) => aliasLink(name, admin) },
      { title: 'Target', class: 'breaking', cell: ({ submission, warnings }) => [submissionName(submission), warnings.map((text) => h('small', { class: 'caution' }, text))] },
      { title: 'Status', class: 'wide', cell: ({ submission }) => badge(submission.status) },
    ], rows),
    nothing: () => empty('No aliases yet', h('p', 'An admin points a name such as production at a submission, and moves it without any change to the apps.')),
  });
  const actions = admin && [verbButton(CREATE, {}, list.refresh), h('button', { type: 'button', onclick: findDeleted }, 'Find a deleted alias')];
  return [heading('Aliases', 'Lasting names for apps to chat with.', actions), list.content];
}
