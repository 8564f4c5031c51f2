// The routes beside GraphQL, which send and take files.
import { ENDPOINT, dataOf, networkError } from './client.js';
import { currentKey } from './session.js';

/** Returns a response that has succeeded. @param {string} path @param {RequestInit & { signal: AbortSignal }} options */
async function send(path, options) {
  const response = await fetch(new URL(path, ENDPOINT), { ...options, headers: { Authorization: `Bearer ${currentKey()}` } }).catch(() => null);
  options.signal.throwIfAborted();
  if (!response) throw networkError('The server cannot be reached.');
  if (response.ok) return response;
  dataOf((await response.json().catch(() => null)) ?? {});
  throw networkError(`The server answered with status ${response.status}.`);
}

/** @param {string} path @param {File} file @param {AbortSignal} signal @returns {Promise<any>} */
export const upload = async (path, file, signal) => (await send(path, { method: 'POST', body: file, signal })).json();

/**
 * Yields the values of a file of JSON Lines as they arrive. Leaving the loop ends the download.
 * @param {string} path @param {AbortSignal} signal @returns {AsyncGenerator<any>}
 */
export async function* jsonLines(path, signal) {
  const { body } = await send(path, { signal });
  const reader = /** @type {NonNullable<typeof body>} */ (body).pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = '';
  try {
    for (;;) {
      const piece = await reader.read().catch(() => null);
      if (!piece) throw networkError('The connection to the server was lost.');
      if (piece.done) return;
      const lines = (unfinished + piece.value).split('\n');
      unfinished = lines.pop() ?? '';
      for (const line of lines) yield JSON.parse(line);
    }
  } finally {
    reader.cancel().catch(() => {});
  }
}
