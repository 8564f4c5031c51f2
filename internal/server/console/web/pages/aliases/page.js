// One alias, deleted or not: its target, its history, and the verbs that move it.
import { request } from '../../api/client.js';
import { h, slot } from '../../ui/dom.js';
import { deadEnd } from '../../ui/links.js';
import { pageOf, pagedList } from '../../ui/list.js';
import { badge, heading, submissionName, table, time } from '../../ui/parts.js';
import { reloader } from '../../ui/reload.js';
import { empty, notice } from '../../ui/states.js';
import { verbButton } from '../submission/verbs.js';
import { readAliases } from './list.js';
import { BRING_BACK, DELETE, MOVE, ROLL_BACK } from './verbs.js';

/** @import { Alias, AliasChange } from '../../api/operator-types.js' */
/** @import { Context } from '../../routes.js' */
/** @import { Column } from '../../ui/parts.js' */

const ALIAS_HISTORY = /* GraphQL */ `
  query AliasHistory($name: String!, $first: Int, $before: Int) {
    aliasHistory(name: $name, first: $first, before: $before) { number at reason actor detail from { slug displayName } to { slug displayName } }
  }`;

/** @type {Record<string, string>} */
const REASONS = { SET: 'Set', EXPERIMENT: 'Promoted', ROLLBACK: 'Rolled back', DELETE: 'Deleted' };

/** @type {Column<AliasChange>[]} */
const COLUMNS = [
  { title: 'No.', class: 'rank', cell: (change) => change.number },
  {
    title: 'Change', class: 'breaking',
    cell: ({ reason, actor, detail, at }) => [h('b', REASONS[reason]), actor && ` by ${actor}`, detail && h('small', h('bdi', detail)), h('small', { class: 'narrow-only' }, time(at))],
  },
  { title: 'Target', class: 'breaking', cell: ({ from, to }) => [to ? submissionName(to) : 'None', from && h('small', 'was ', submissionName(from))] },
  { title: 'When', class: 'number wide', cell: (change) => time(change.at) },
];

/** @param {Context} context */
export async function aliasPage(context) {
  const { slug: name, signal } = context;
  const readAlias = async () => (await readAliases(signal)).find((alias) => alias.name === name) ?? null;
  /** @param {{ first?: number, before?: number }} range @returns {Promise<AliasChange[]>} */
  const readChanges = async (range) => (await request(ALIAS_HISTORY, { name, ...range }, { signal })).aliasHistory;

  const first = await readAlias();
  if (!first && !(await readChanges({ first: 1 })).length) return deadEnd('No such alias', `There has never been an alias ${name}.`, '#/aliases', 'See all aliases');

  const history = await pagedList(context, {
    noun: 'change',
    async read(_, after) {
      const changes = await readChanges({ before: Number(after) || undefined });
      const oldest = changes.at(-1)?.number ?? 1;
      return pageOf(changes, oldest > 1 && String(oldest));
    },
    draw: (rows) => table('History', COLUMNS, rows),
    nothing: () => empty('No change is recorded'),
  });

  const target = slot((/** @type {Alias | null} */ alias) => (alias ? ['Points at ', submissionName(alias.submission), ' ', badge(alias.submission.status)] : 'It is deleted.'));
  const warnings = slot((/** @type {Alias | null} */ alias) => alias?.warnings.map((text) => notice('warning', text)));
  const actions = slot((/** @type {Alias | null} */ alias) => {
    if (!alias) return verbButton(BRING_BACK, { name }, changed);
    // With `from`, a repeat or a page that is out of date cannot go back a second step.
    return [verbButton(MOVE, { name }, changed), verbButton(ROLL_BACK, { name, from: alias.submission.slug }, changed), verbButton(DELETE, { name }, changed)];
  });

  /** @param {Alias | null} alias */
  const draw = (alias) => [target, warnings, actions].forEach((part) => part.update(alias));
  const { trouble, refresh } = reloader(signal, readAlias, draw);
  function changed() {
    refresh();
    history.refresh();
  }
  draw(first);
  return [heading(name, h('span', { role: 'status' }, target.element), actions.element), trouble, warnings.element, h('h2', 'History'), history.content];
}
