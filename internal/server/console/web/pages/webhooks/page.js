// The webhooks, and under them their recent deliveries.
import { mutate, request } from '../../api/client.js';
import { ERRORS } from '../../api/fragments.js';
import { ask } from '../../ui/dialog.js';
import { h, slot } from '../../ui/dom.js';
import { badge, heading, table } from '../../ui/parts.js';
import { reloader } from '../../ui/reload.js';
import { empty } from '../../ui/states.js';
import { secretShelf } from '../accounts/secret.js';
import { verbButton } from '../submission/verbs.js';
import { EVENTS, deliveryList } from './deliveries.js';

/** @import { Webhook } from '../../api/operator-types.js' */
/** @import { Context } from '../../routes.js' */
/** @import { Field } from '../../ui/form.js' */

const WEBHOOKS = /* GraphQL */ `query Webhooks { webhooks { id url events enabled } }`;
const CREATE = /* GraphQL */ `mutation CreateWebhook($input: WebhookCreateInput!) { webhookCreate(input: $input) { secret userErrors { ...Errors } } } ${ERRORS}`;
const UPDATE = /* GraphQL */ `mutation UpdateWebhook($input: WebhookUpdateInput!) { webhookUpdate(input: $input) { userErrors { ...Errors } } } ${ERRORS}`;

const PING = {
  verb: 'Ping', text: 'It gets a signed event that means nothing. The deliveries show how it answered.',
  mutation: /* GraphQL */ `mutation PingWebhook($input: WebhookInput!) { webhookPing(input: $input) { userErrors { ...Errors } } } ${ERRORS}`,
};
const TURN_OFF = { verb: 'Turn off', text: 'Its pending deliveries are given up, and it misses what happens until you turn it on.', mutation: UPDATE };
const TURN_ON = { verb: 'Turn on', text: 'It hears of what happens from now on.', mutation: UPDATE };
const DELETE = {
  verb: 'Delete', text: 'It goes with its secret and its deliveries. This cannot be undone.',
  mutation: /* GraphQL */ `mutation DeleteWebhook($input: WebhookInput!) { webhookDelete(input: $input) { userErrors { ...Errors } } } ${ERRORS}`,
};

const OFFERED = Object.keys(EVENTS).filter((event) => event !== 'WEBHOOK_PING');

/** @type {Field[]} */
const FIELDS = [
  { name: 'url', label: 'Address', required: true, wide: true, placeholder: 'https://' },
  ...OFFERED.map((event) => /** @type {Field} */ ({ name: event, label: EVENTS[event], kind: 'boolean', options: { true: 'Send', false: 'Leave out' } })),
];

/** @param {Webhook[]} webhooks @param {() => unknown} refresh */
function webhooksCard(webhooks, refresh) {
  if (!webhooks.length) return h('div', { class: 'card' }, empty('No webhooks yet', h('p', 'A webhook tells another system when a run ends or an alias moves.')));
  return h('div', { class: 'card flush' }, table('Webhooks', [
    {
      title: 'Address', class: 'name breaking',
      cell: ({ url, events, enabled }) => [h('b', h('bdi', url)), !enabled && [' ', badge('DISABLED')], h('small', events.map((event) => EVENTS[event] ?? event).join(', '))],
    },
    {
      title: 'Actions', class: 'number row-actions',
      cell: ({ id: webhook, enabled }) => h('div', { class: 'actions' },
        enabled && verbButton(PING, { webhook }, refresh),
        verbButton(enabled ? TURN_OFF : TURN_ON, { webhook, enabled: !enabled }, refresh),
        verbButton(DELETE, { webhook }, refresh),
      ),
    },
  ], webhooks));
}

/** @param {Context} context */
export async function webhooksPage(context) {
  const secrets = secretShelf('secret');
  const deliveries = await deliveryList(context);
  /** @type {ReturnType<typeof slot<Webhook[]>>} */
  const card = slot((rows) => webhooksCard(rows, refresh));
  const webhooks = reloader(context.signal, async () => (await request(WEBHOOKS, {}, { signal: context.signal })).webhooks, card.update);
  const refresh = () => Promise.all([webhooks.refresh(), deliveries.refresh()]);
  await webhooks.refresh();

  const question = { title: 'New webhook', text: 'Events are posted to it, signed as Standard Webhooks.', verb: 'Create', fields: FIELDS };
  const onclick = () => ask(question, async (values) => {
    const { secret } = await mutate(CREATE, { url: values.url, events: OFFERED.filter((event) => values[event]) });
    secrets.show('the webhook', secret);
    webhooks.refresh();
  });
  return [
    heading('Webhooks', 'Addresses that hear of what happens here.', h('button', { type: 'button', class: 'primary', onclick }, 'New webhook')),
    secrets.element, webhooks.trouble, card.element, h('h2', 'Deliveries of the last 7 days'), deliveries.content,
  ];
}
