import { mutate, request } from '../../api/client.js';
import { ERRORS } from '../../api/fragments.js';
import { ask } from '../../ui/dialog.js';
import { h } from '../../ui/dom.js';
import { count, words } from '../../ui/format.js';
import { pagedList } from '../../ui/list.js';
import { badge, heading, table, time } from '../../ui/parts.js';
import { empty } from '../../ui/states.js';
import { secretShelf } from './secret.js';
import { ROLE, TEAM } from './verbs.js';

/** @import { Account } from '../../api/operator-types.js' */
/** @import { Context } from '../../routes.js' */
/** @import { Field } from '../../ui/form.js' */
/** @import { Column } from '../../ui/parts.js' */

const ALL_ACCOUNTS = /* GraphQL */ `
  query AllAccounts($after: Cursor) {
    developers(after: $after) { totalCount pageInfo { hasNextPage endCursor } edges { node { uid role isInternal team disabledAt createdAt keys { revokedAt } } } }
  }`;
const CREATE_ACCOUNT = /* GraphQL */ `
  mutation CreateAccount($input: DeveloperCreateInput!) { developerCreate(input: $input) { developer { uid } apiKey userErrors { ...Errors } } } ${ERRORS}`;

/** @type {Field[]} */
const FIELDS = [
  { name: 'uid', label: 'Name', required: true, wide: true, hint: 'It is public. Letters, digits, and _ . @ -' },
  ROLE, TEAM,
  { name: 'isInternal', label: 'Belongs to', kind: 'boolean', wide: true, options: { false: 'Someone outside', true: 'The operator' } },
];

/** @type {Column<Account>[]} */
const COLUMNS = [
  { title: 'Account', class: 'name', cell: ({ uid, isInternal }) => [h('a', { href: `#/accounts/${uid}` }, uid), isInternal && h('small', 'Internal')] },
  { title: 'Role', cell: ({ role, team, disabledAt }) => [words(role), disabledAt && [' ', badge('DISABLED')], team && h('small', `Team ${team}`)] },
  { title: 'Keys', class: 'number', cell: ({ keys }) => count(keys.filter((key) => !key.revokedAt).length) },
  { title: 'Made', class: 'number wide', cell: ({ createdAt }) => time(createdAt) },
];

/** @param {Context} context */
export async function accountsPage(context) {
  const secrets = secretShelf();
  const list = await pagedList(context, {
    noun: 'account',
    read: async (_, after) => (await request(ALL_ACCOUNTS, { after }, { signal: context.signal })).developers,
    draw: (/** @type {Account[]} */ rows) => table('Accounts', COLUMNS, rows),
    nothing: () => empty('No accounts'),
  });
  const onclick = () => ask({ title: 'New account', text: 'It comes with its first key.', verb: 'Create', fields: FIELDS }, async (values) => {
    const { developer, apiKey } = await mutate(CREATE_ACCOUNT, values);
    secrets.show(developer.uid, apiKey);
    list.refresh();
  });
  return [heading('Accounts', 'Oldest first. Open one for its keys, its team and its role.', h('button', { type: 'button', class: 'primary', onclick }, 'New account')), secrets.element, list.content];
}
