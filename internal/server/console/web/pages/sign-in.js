import { ApiError, request } from '../api/client.js';
import { cleanKey, setKey } from '../api/session.js';
import { h } from '../ui/dom.js';
import { field, form } from '../ui/form.js';
import { note } from '../ui/parts.js';

/** @import { Context } from '../routes.js' */

const CHECK = /* GraphQL */ `query SignIn { viewer { uid } }`;

const signingIn = () => location.hash.startsWith('#/sign-in');

/** The address of the sign-in page that leads back to the present one. */
export const signInAddress = () => (signingIn() ? location.hash : `#/sign-in?${new URLSearchParams({ page: location.hash.slice(1) || '/' })}`);

/** It also stands in for any page that needs a key, which then shows at the same address. @param {Context} context */
export function signInPage({ query, server }) {
  const standsIn = !signingIn();
  const remember = h('input', { type: 'checkbox' });
  const keyField = field({ name: 'key', label: 'API key', kind: 'secret', required: true });
  keyField.querySelector('input')?.setAttribute('autofocus', '');

  /** @param {Record<string, unknown>} values */
  async function signIn(values) {
    const key = cleanKey(String(values.key));
    const { viewer } = await request(CHECK, {}, { key });
    if (!viewer) throw new ApiError([{ code: 'UNAUTHENTICATED', field: 'key', message: 'There is no key in this.' }]);
    if (!standsIn) history.replaceState(null, '', `#${query.get('page') ?? '/'}`);
    setKey(key, { remember: remember.checked });
  }

  return h('div', { class: 'card narrow' },
    h('h1', 'Sign in'),
    standsIn && h('p', 'This page needs a key.', !server.boardIsClosed && ' The leaderboard and the submissions are open to all.'),
    form([keyField, h('label', { class: 'check' }, remember, 'Stay signed in on this device')], h('button', { class: 'primary' }, 'Sign in'), signIn),
    note('The operator of this server gives out keys. The first admin key is the file ', h('code', 'admin.key'), ' in its data folder.'),
  );
}
