import { request } from '../../api/client.js';
import { ERRORS } from '../../api/fragments.js';
import { h } from '../../ui/dom.js';
import { plural } from '../../ui/format.js';
import { nothingMatches, pagedList } from '../../ui/list.js';
import { badge, table, time } from '../../ui/parts.js';
import { empty } from '../../ui/states.js';
import { verbButton } from '../submission/verbs.js';

/** @import { Delivery } from '../../api/operator-types.js' */
/** @import { Context } from '../../routes.js' */

/** @type {Record<string, string>} */
export const EVENTS = {
  RUN_FINISHED: 'Ended runs', SUBMISSION_STATUS_CHANGED: 'Status changes', SUBMISSION_BELOW_GATE: 'Below the gate', EXPERIMENT_DECIDED: 'Verdicts',
  ALIAS_MOVED: 'Moved aliases', WEBHOOK_PING: 'Pings',
};

const DELIVERIES = /* GraphQL */ `
  query Deliveries($status: DeliveryStatus, $after: Cursor) {
    webhookDeliveries(status: $status, after: $after) {
      totalCount
      pageInfo { hasNextPage endCursor }
      edges { node { id webhook { url enabled } payload status attempts createdAt nextAttemptAt failure } }
    }
  }`;

const REDELIVER = {
  verb: 'Send again', text: 'The same event is posted now, under the same id.',
  mutation: /* GraphQL */ `mutation Redeliver($input: WebhookRedeliverInput!) { webhookRedeliver(input: $input) { userErrors { ...Errors } } } ${ERRORS}`,
};

/** @param {Delivery} delivery */
const outcomeOf = ({ status, attempts }) => [badge(status), h('small', plural(attempts, 'attempt'))];

/** @param {Delivery} delivery */
const eventOf = ({ payload, webhook, createdAt, failure, nextAttemptAt }) => [
  h('b', JSON.parse(payload).type), h('small', h('bdi', webhook.url)), h('small', time(createdAt)),
  failure && h('small', { class: 'caution' }, failure, nextAttemptAt && [' Next attempt: ', time(nextAttemptAt)]),
];

/** @param {Context} context */
export async function deliveryList(context) {
  /** @type {Awaited<ReturnType<typeof pagedList<Delivery>>>} */
  const list = await pagedList(context, {
    noun: 'event',
    filters: [{ name: 'status', label: 'Status', options: { '': 'Any', PENDING: 'Pending', DELIVERED: 'Delivered', FAILED: 'Failed' } }],
    read: async ({ status }, after) => (await request(DELIVERIES, { status, after }, { signal: context.signal })).webhookDeliveries,
    draw: (/** @type {Delivery[]} */ rows) => table('Deliveries', [
      { title: 'Event', class: 'name breaking', cell: eventOf },
      {
        title: 'Outcome', class: 'number row-actions',
        cell: (d) => [outcomeOf(d), d.webhook.enabled && verbButton(REDELIVER, { delivery: d.id }, () => list.refresh())],
      },
    ], rows),
    nothing: (filtered) => (filtered ? nothingMatches() : empty('No deliveries')),
    changing: ({ status }) => status === 'PENDING',
  });
  return list;
}
