// Queries and mutations, over plain POST.
import { currentKey, dropKey } from './session.js';

/** @import { Connection, Result, UserError } from './types.js' */
/** @typedef {{ signal?: AbortSignal, key?: string }} Options `key` replaces the session's, and may be empty. */

/** It is relative to this file, so that a proxy may serve the whole under a path. */
export const ENDPOINT = new URL('../../graphql', import.meta.url);

/** A failure of any kind: top-level `errors`, a payload's `userErrors`, or the network (`NETWORK`). */
export class ApiError extends Error {
  /** @param {UserError[]} faults */
  constructor(faults) {
    super(faults.map((fault) => fault.message).join(' '));
    this.faults = faults;
    this.code = faults[0].code;
    this.retryAfterSeconds = faults[0].retryAfterSeconds ?? 0;
  }
}

/** @param {string} message */
export const networkError = (message) => new ApiError([{ code: 'NETWORK', message }]);

/**
 * Returns the whole response, with its errors.
 * @param {object} operation @param {Headers} headers @param {AbortSignal} [signal]
 * @returns {Promise<Result>}
 */
export async function post(operation, headers, signal) {
  headers.set('Content-Type', 'application/json');
  const response = await fetch(ENDPOINT, { method: 'POST', headers, body: JSON.stringify(operation), signal }).catch(() => null);
  const result = await response?.json().catch(() => null);
  signal?.throwIfAborted();
  if (result?.data || result?.errors?.length) return result;
  throw networkError(response ? `The server answered with status ${response.status} and no result.` : 'The server cannot be reached.');
}

/** Returns a response's data, or throws its errors. @param {Result} result */
export function dataOf({ data, errors }) {
  if (errors?.length) throw new ApiError(errors.map(({ message, extensions }) => ({ ...extensions, code: extensions?.code ?? 'INTERNAL', message })));
  return data;
}

/**
 * @param {string} query @param {object} [variables] @param {Options} [options]
 * @returns {Promise<any>}
 */
export async function request(query, variables = {}, { signal, key } = {}) {
  const sent = key ?? currentKey();
  const result = await post({ query, variables }, new Headers(sent ? { Authorization: `Bearer ${sent}` } : {}), signal);
  const refusal = result.errors?.find((error) => error.extensions?.code === 'UNAUTHENTICATED');
  if (refusal && key === undefined && sent && sent === currentKey()) dropKey(refusal.message);
  return dataOf(result);
}

/**
 * Runs a mutation with one field and one variable, `$input`. Returns its payload, or throws its `userErrors`.
 * @param {string} query @param {object} input @param {Options} [options]
 * @returns {Promise<any>}
 */
export async function mutate(query, input, options) {
  const [payload] = Object.values(await request(query, { input }, options));
  if (payload.userErrors.length) throw new ApiError(payload.userErrors);
  return payload;
}

/**
 * Gives up on a task that hangs, as if the network had failed.
 * @template T @param {number} ms @param {AbortSignal} signal @param {(signal: AbortSignal) => Promise<T>} task
 */
export async function within(ms, signal, task) {
  const late = new AbortController();
  const timer = setTimeout(() => late.abort(networkError('The server did not answer in time.')), ms);
  try {
    return await task(AbortSignal.any([signal, late.signal]));
  } finally {
    clearTimeout(timer);
  }
}

/** crypto.randomUUID is missing on a page that came over plain HTTP. */
export function randomId() {
  return Array.from(crypto.getRandomValues(new Uint8Array(12)), (byte) => byte.toString(16).padStart(2, '0')).join('');
}

/** Returns a function that adds an `idempotencyKey`, the same for as long as the input is, so that a retry does no harm. */
export function idempotent() {
  let last = { json: '', key: '' };
  return (/** @type {object} */ input) => {
    const json = JSON.stringify(input);
    if (json !== last.json) last = { json, key: randomId() };
    return { ...input, idempotencyKey: last.key };
  };
}

/** @template T @param {Connection<T>} connection */
export const nodesOf = (connection) => connection.edges.map((edge) => edge.node);
