// Subscriptions, over the graphql-transport-ws protocol. Each has a socket of its own.
import { ApiError, ENDPOINT, dataOf, networkError, request } from './client.js';
import { currentKey } from './session.js';

/** @import { Result } from './types.js' */

/** The server sends something every 15 seconds. A socket that is silent for longer has died unnoticed. */
const SILENCE_MS = 50_000;
const PASSING_FAULTS = ['NETWORK', 'RATE_LIMITED', 'OVERLOADED', 'UNAVAILABLE', 'TIMEOUT', 'CANCELED'];
const CHECK_KEY = /* GraphQL */ `query CheckKey { viewer { uid } }`;

/**
 * Hands on each result of one subscription. Resolves when the server ends it, and rejects when the connection is lost.
 * @param {object} operation @param {string | null} authorization @param {AbortSignal} signal
 * @param {(result: Result) => void} onResult
 * @returns {Promise<void>}
 */
export function openSocket(operation, authorization, signal, onResult) {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted();
    const socket = new WebSocket(ENDPOINT.href.replace(/^http/, 'ws'), 'graphql-transport-ws');
    const send = (/** @type {object} */ message) => socket.send(JSON.stringify(message));
    const abort = () => end(signal.reason);
    const lost = (/** @type {string} */ reason = '') => end(networkError(reason || 'The connection to the server was lost.'));
    let silence = setTimeout(lost, SILENCE_MS);

    /** @param {unknown} [error] */
    function end(error) {
      clearTimeout(silence);
      signal.removeEventListener('abort', abort);
      socket.onmessage = socket.onclose = null;
      socket.close(1000);
      if (error) reject(error);
      else resolve();
    }

    /** @param {{ type: string, payload: any }} message */
    function receive({ type, payload }) {
      if (type === 'connection_ack') send({ type: 'subscribe', id: '1', payload: operation });
      if (type === 'ping') send({ type: 'pong' });
      if (type === 'next') onResult(payload);
      if (type === 'error') onResult({ errors: payload });
      if (type === 'error' || type === 'complete') end();
    }

    signal.addEventListener('abort', abort);
    // A browser cannot set a websocket's headers, so the key travels in the first message.
    socket.onopen = () => send({ type: 'connection_init', payload: authorization ? { Authorization: authorization } : {} });
    socket.onclose = (event) => lost(event.reason);
    socket.onmessage = (event) => {
      clearTimeout(silence);
      silence = setTimeout(lost, SILENCE_MS);
      try {
        receive(JSON.parse(event.data));
      } catch (error) {
        end(error);
      }
    };
  });
}

/**
 * Runs a subscription once, with the session's key.
 * @param {string} query @param {object} variables @param {AbortSignal} signal @param {(data: any) => void} onData
 */
export function subscribe(query, variables, signal, onData) {
  const key = currentKey();
  return openSocket({ query, variables }, key && `Bearer ${key}`, signal, (result) => onData(dataOf(result)));
}

/**
 * Keeps a subscription going through lost connections and restarts of the server.
 * @param {string} query
 * @param {object} options
 * @param {() => object | Promise<object>} [options.variables] Is asked anew for each connection, so that it can give the last cursor.
 *   Its failure counts as the connection's.
 * @param {AbortSignal} options.signal
 * @param {(data: any) => void} options.onData
 * @param {() => boolean} [options.finished] Whether the last event has come. A stopping server also ends its streams.
 * @param {() => void} [options.onLost] Is called before each pause.
 * @param {(error: unknown) => void} options.onError Is called with a fault that waiting does not mend.
 */
export async function follow(query, { variables = () => ({}), signal, onData, finished = () => false, onLost, onError }) {
  for (let failures = 0; !signal.aborted; failures++) {
    let leastPause = 0;
    try {
      await subscribe(query, await variables(), signal, (data) => {
        failures = 0;
        onData(data);
      });
    } catch (error) {
      if (signal.aborted) return;
      if (!(error instanceof ApiError && PASSING_FAULTS.includes(error.code))) return onError(error);
      leastPause = error.retryAfterSeconds * 1000;
    }
    if (finished()) return;
    onLost?.();
    // A closed socket does not say that its key was revoked. A request does, and signs out.
    if (currentKey()) await request(CHECK_KEY, {}, { signal }).catch(() => {});
    // The jitter keeps all the clients of a restarted server from coming back at once.
    const pause = Math.min(10_000, 400 * 2 ** failures) * (0.5 + Math.random() / 2);
    await new Promise((resolve) => setTimeout(resolve, Math.max(pause, leastPause)));
  }
}
