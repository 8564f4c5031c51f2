import { ApiError, request } from '../api/client.js';
import { cleanKey, setKey } from '../api/session.js';
import { h } from '../ui/dom.js';
import { field, form } from '../ui/form.js';
import { note } from '../ui/parts.js';

const CHECK = /* GraphQL */ `query SignIn { viewer { uid } }`;

/** It also stands in for any page that needs a key, which then shows at the same address. */
export function signInPage() {
  const standsIn = !location.hash.startsWith('#/sign-in');
  const remember = h('input', { type: 'checkbox' });
  const keyField = field({ name: 'key', label: 'API key', kind: 'secret', required: true });
  keyField.querySelector('input')?.setAttribute('autofocus', '');

  /** @param {Record<string, unknown>} values */
  async function signIn(values) {
    const key = cleanKey(String(values.key));
    const { viewer } = await request(CHECK, {}, { key });
    if (!viewer) throw new ApiError([{ code: 'UNAUTHENTICATED', field: 'key', message: 'There is no key in this.' }]);
    if (!standsIn) history.replaceState(null, '', '#/');
    setKey(key, { remember: remember.checked });
  }

  return h('div', { class: 'card narrow' },
    h('h1', 'Sign in'),
    standsIn && h('p', 'This page needs a key. The leaderboard and the submissions are open to all.'),
    form([keyField, h('label', { class: 'check' }, remember, 'Stay signed in on this device')], h('button', { class: 'primary' }, 'Sign in'), signIn),
    note('The operator of this server gives out keys. The first admin key is the file ', h('code', 'admin.key'), ' in its data folder.'),
  );
}
