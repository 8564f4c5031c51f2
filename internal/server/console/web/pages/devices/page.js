// The memory that engines run in, the engines, and what keeps them.
import { request } from '../../api/client.js';
import { ERRORS } from '../../api/fragments.js';
import { h, slot } from '../../ui/dom.js';
import { bytes, count, plural } from '../../ui/format.js';
import { pagedList } from '../../ui/list.js';
import { badge, card, facts, heading, note, table } from '../../ui/parts.js';
import { poll } from '../../ui/reload.js';
import { empty, notice } from '../../ui/states.js';
import { verbButton } from '../submission/verbs.js';
import { WEIGHTS, weightsCell } from './holders.js';

/** @import { Deployment, Device } from '../../api/operator-types.js' */
/** @import { Connection } from '../../api/types.js' */
/** @import { Context } from '../../routes.js' */
/** @import { Column } from '../../ui/parts.js' */
/** @import { Verb } from '../submission/verbs.js' */
/** @typedef {Deployment & { scalable: boolean }} Row */

const FLEET = /* GraphQL */ `
  query Fleet($after: Cursor) {
    devices {
      name vendor totalBytes freeBytes reservedBytes availableBytes
      engines { bytes requests deployment { artifact { ...Weights } } }
    }
    deployments(after: $after) {
      totalCount
      pageInfo { hasNextPage endCursor }
      edges { node { id minReplicas maxReplicas artifact { ...Weights } status { health detail restarts } } }
    }
  }
  ${WEIGHTS}`;

/** @type {Verb} */
const SCALE = {
  verb: 'Scale', text: 'The load decides between the two.',
  fields: [{ name: 'minReplicas', label: 'Least copies', kind: 'integer', required: true }, { name: 'maxReplicas', label: 'Most copies', kind: 'integer', required: true }],
  mutation: /* GraphQL */ `mutation Scale($input: DeploymentScaleInput!) { deploymentScale(input: $input) { userErrors { ...Errors } } } ${ERRORS}`,
};

/** @param {Device} device */
function deviceCard({ name, vendor, totalBytes, freeBytes, reservedBytes, availableBytes, engines }) {
  const other = Math.max(0, totalBytes - reservedBytes - availableBytes);
  /** @param {number} size @param {string} [style] */
  const part = (size, style) => h('span', { class: style, '--share': (size / (totalBytes || 1)).toFixed(4) });
  return card(vendor && !name.includes(vendor) ? `${vendor} ${name}` : name,
    h('div', { class: 'memory', 'aria-hidden': 'true' }, engines.map((engine) => part(engine.bytes)), other > 0 && part(other, 'other')),
    facts({
      Engines: `${bytes(reservedBytes)} of ${bytes(totalBytes)}`,
      'Not for engines': other > 0 && bytes(other),
      Available: `${bytes(availableBytes)} for another engine`,
      Free: `${bytes(freeBytes)}, says the ${vendor ? 'driver' : 'kernel'}`,
    }),
    engines.length ? table(`Engines on ${name}`, [
      { title: 'Engine', class: 'breaking', cell: ({ deployment }) => (deployment ? weightsCell(deployment) : 'One that has no deployment') },
      { title: 'Memory', class: 'number', cell: (engine) => bytes(engine.bytes) },
      { title: 'Requests', class: 'number wide', cell: (engine) => count(engine.requests) },
    ], engines) : note('No engine is loaded here.'),
  );
}

/** @param {Row[]} rows @param {() => unknown} refresh */
function deploymentTable(rows, refresh) {
  /** @type {Column<Row>[]} */
  const columns = [
    { title: 'Weights', class: 'breaking', cell: weightsCell },
    { title: 'Engine', cell: ({ status }) => [badge(status.health), status.detail && h('small', { class: 'breaking' }, status.detail), status.restarts > 0 && h('small', plural(status.restarts, 'restart'))] },
    { title: 'Stored', class: 'number wide', cell: ({ artifact }) => bytes(artifact.bytes) },
  ];
  if (rows[0].scalable) {
    columns.push({ title: 'Copies', class: 'number row-actions', cell: (row) => [verbButton(SCALE, { deployment: row.id }, refresh), h('small', `${row.minReplicas} to ${row.maxReplicas}`)] });
  }
  return table('Deployments', columns, rows);
}

/** @param {Context} context */
export async function devicesPage(context) {
  const { signal } = context;
  const cards = slot((/** @type {Device[]} */ devices) =>
    (devices.length ? h('div', { class: 'halves' }, devices.map(deviceCard)) : notice('info', 'This server runs no engines itself, so it has no devices.')));

  /** @param {string | undefined} after */
  async function read(after) {
    /** @type {{ devices: Device[], deployments: Connection<Deployment> }} */
    const { devices, deployments } = await request(FLEET, { after }, { signal });
    cards.update(devices);
    // Only a cluster has copies of an engine, and it has no devices.
    const rowOf = (/** @type {Deployment} */ node) => ({ ...node, scalable: !devices.length });
    return { ...deployments, edges: deployments.edges.map(({ node }) => ({ node: rowOf(node) })) };
  }

  const refresh = () => list.refresh();
  /** @type {Awaited<ReturnType<typeof pagedList>>} */
  const list = await pagedList(context, {
    noun: 'deployment',
    read: (_, after) => read(after),
    draw: (rows) => deploymentTable(rows, refresh),
    nothing: () => empty('No deployments', h('p', 'A model gets an engine when it is deployed. An endpoint needs none.')),
  });
  poll(signal, refresh);
  return [heading('Devices', 'Weights and their engine go when nothing holds them.'), cards.element, h('h2', 'Deployments'), list.content];
}
