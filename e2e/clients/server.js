// The server that clients_test.go has started.
import WebSocket from 'ws';

export const { TILTYARD_URL, ORIGIN, SLUG, RUN, FAILING, DEVELOPER_KEY, FRONTEND_KEY } = process.env;
export const URL = `${TILTYARD_URL}/graphql`;

export const RUN_EVENTS = 'subscription($run: ID!, $after: String) { runEvents(run: $run, after: $after) { cursor kind } }';
export const CHAT_STREAM = 'subscription($input: ChatInput!) { chatStream(input: $input) { text reply { text } } }';
export const CHAT_INPUT = { submission: SLUG, conversation: { messages: [{ sender: 'USER', text: 'hello' }] }, seed: 7 };

/** @param {string} key */
export const bearer = (key) => ({ Authorization: `Bearer ${key}` });

/** Returns a fetch that holds the server to CORS, as a browser does on a page of that origin. @param {string} origin */
export const fetchFrom = (origin) => async (url, init) => {
  const headers = new Headers(init.headers);
  const asked = [...headers.keys()].filter((name) => name !== 'accept').join(',');
  const preflight = await fetch(url, {
    method: 'OPTIONS',
    headers: { Origin: origin, 'Access-Control-Request-Method': init.method, 'Access-Control-Request-Headers': asked },
  });
  const allows = (response) => response.headers.get('Access-Control-Allow-Origin') === origin;
  if (!preflight.ok || !allows(preflight) || preflight.headers.get('Access-Control-Allow-Headers') !== asked) throw new TypeError('CORS');
  headers.set('Origin', origin);
  const response = await fetch(url, { ...init, headers });
  if (!allows(response)) throw new TypeError('CORS');
  return response;
};

/** Returns the WebSocket of a page of that origin. @param {string} origin */
export const socketFrom = (origin) =>
  class extends WebSocket {
    constructor(url, protocol) {
      super(url, protocol, { origin });
    }
  };

/** @template T @param {AsyncIterable<T>} results */
export async function all(results) {
  const list = [];
  for await (const result of results) list.push(result);
  return list;
}

/** Makes a token for a voter of the frontend. @param {number} [seconds] */
export async function voterToken(seconds) {
  const query = 'mutation($seconds: Int) { voterTokenCreate(input: { voter: "ann", seconds: $seconds }) { token } }';
  const headers = { ...bearer(FRONTEND_KEY), 'Content-Type': 'application/json' };
  const response = await fetch(URL, { method: 'POST', headers, body: JSON.stringify({ query, variables: { seconds } }) });
  return (await response.json()).data.voterTokenCreate.token;
}
