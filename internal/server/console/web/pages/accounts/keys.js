// An account with its keys: the viewer's own, or for an admin anyone's.
import { mutate, request } from '../../api/client.js';
import { ERRORS } from '../../api/fragments.js';
import { ask } from '../../ui/dialog.js';
import { fill, h, slot } from '../../ui/dom.js';
import { words } from '../../ui/format.js';
import { buttonLink, deadEnd } from '../../ui/links.js';
import { badge, heading, table, time } from '../../ui/parts.js';
import { reloader } from '../../ui/reload.js';
import { empty, notice } from '../../ui/states.js';
import { secretShelf } from './secret.js';
import { accountVerbs } from './verbs.js';

/** @import { Account, ApiKey } from '../../api/operator-types.js' */
/** @import { Context } from '../../routes.js' */

const KEYS = /* GraphQL */ `query Keys($uid: String!) { developer(uid: $uid) { uid role isInternal team disabledAt keys { id name createdAt revokedAt } } }`;
const CREATE_KEY = /* GraphQL */ `mutation CreateKey($input: ApiKeyCreateInput!) { apiKeyCreate(input: $input) { apiKey userErrors { ...Errors } } } ${ERRORS}`;
const REVOKE_KEY = /* GraphQL */ `mutation RevokeKey($input: ApiKeyRevokeInput!) { apiKeyRevoke(input: $input) { userErrors { ...Errors } } } ${ERRORS}`;

/** @param {ApiKey} key */
const nameOf = ({ name }) => name || 'Unnamed';

/** @param {ApiKey} key @param {Account} account @param {boolean} own */
const consequences = (key, { uid, keys }, own) => [
  'It stops working at once, with its tokens and subscriptions. This cannot be undone.',
  own && 'If you are signed in with it, you are signed out.',
  keys.every((other) => other === key || other.revokedAt) && 'It is the account’s last key.',
  uid === 'admin' && key.name === 'bootstrap' && 'It is the server’s own admin key: the server will not start again until it is given a new one.',
].filter(Boolean).join(' ');

/** @param {Account} account @param {boolean} own @param {() => Promise<void>} refresh */
function keysCard(account, own, refresh) {
  /** @param {ApiKey} key */
  function revokeButton(key) {
    const title = `Revoke ${nameOf(key)}`;
    const onclick = () => ask({ title, text: consequences(key, account, own), verb: 'Revoke' }, async () => {
      await mutate(REVOKE_KEY, { key: key.id });
      await refresh();
    });
    return h('button', { type: 'button', 'aria-label': title, onclick }, 'Revoke');
  }
  if (!account.keys.length) return h('div', { class: 'card' }, empty('No keys'));
  return h('div', { class: 'card flush' }, table('Keys', [
    { title: 'Key', class: 'name', cell: (key) => [h('b', h('bdi', nameOf(key))), h('small', 'Made ', time(key.createdAt)), key.revokedAt && h('small', 'Revoked ', time(key.revokedAt))] },
    { title: 'Actions', class: 'number row-actions', cell: (key) => (key.revokedAt ? badge('REVOKED') : revokeButton(key)) },
  ], account.keys.toReversed()));
}

/** @param {Account} account */
const standingOf = ({ uid, role, isInternal, team, disabledAt }) =>
  [[uid, words(role), isInternal && 'Internal', team && `Team ${team}`].filter(Boolean).join(' · '), disabledAt && [' ', badge('DISABLED')]];

/** @param {Context} context */
export async function keysPage({ slug, viewer, signal }) {
  const uid = slug || String(viewer?.uid);
  /** @returns {Promise<Account>} */
  const read = async () => (await request(KEYS, { uid }, { signal })).developer;
  const first = await read();
  if (!first) return deadEnd('No such account', `There is no account ${uid}.`, '#/accounts', 'See all accounts');

  const secrets = secretShelf();
  /** @type {ReturnType<typeof slot<Account>>} */
  const keys = slot((account) => keysCard(account, uid === viewer?.uid, refresh));
  const standing = h('span');
  const outcome = h('div', { class: 'slot' });
  /** @type {ReturnType<typeof slot<Account>>} */
  const verbs = slot((account) => slug && accountVerbs(account, refresh, (text) => fill(outcome, notice('info', text))));
  /** @param {Account} account */
  function draw(account) {
    fill(standing, standingOf(account));
    verbs.update(account);
    keys.update(account);
  }
  const { trouble, refresh } = reloader(signal, read, draw);
  draw(first);

  const fields = [{ name: 'name', label: 'Name', wide: true, hint: 'What it is for.' }];
  const onclick = () => ask({ title: 'New key', text: `It may do all that ${uid} may.`, verb: 'Create', fields }, async (values) => {
    const { apiKey } = await mutate(CREATE_KEY, { ...values, developer: uid });
    secrets.show(uid, apiKey);
    refresh();
  });
  return [
    heading(slug ? `Account ${uid}` : 'Your keys', standing,
      h('button', { type: 'button', class: 'primary', onclick }, 'New key'),
      first.role !== 'FRONTEND' && buttonLink(`#/submissions?${new URLSearchParams({ developer: uid })}`, slug ? 'See its submissions' : 'See your submissions'),
    ),
    secrets.element, outcome, trouble, verbs.element, keys.element,
  ];
}
