// Starts GraphiQL with the example tabs, and keeps its key.
import { request } from '../api/client.js';
import { graphiQLKey, takeKeyFromAddress } from '../api/session.js';
import { createFetcher } from './fetcher.js';

const EXAMPLES = ['submit', 'watch', 'log', 'chat', 'feedback', 'battle', 'vote', 'leaderboard', 'train', 'experiment'];
const VIEWER = /* GraphQL */ `query Viewer { viewer { uid role } }`;

const { React, ReactDOM, GraphiQL } = /** @type {any} */ (window);
const container = /** @type {HTMLElement} */ (document.querySelector('#graphiql'));
const bar = /** @type {HTMLFormElement} */ (document.querySelector('#bar'));
const input = /** @type {HTMLInputElement} */ (bar.querySelector('input'));
const output = /** @type {HTMLOutputElement} */ (bar.querySelector('output'));
const stopped = /** @type {HTMLElement} */ (document.querySelector('#stopped'));

/** @param {string | null} name The subscription that was stopped, or null when something runs again. */
function showStopped(name) {
  stopped.textContent = name && `${name} has stopped: a subscription ends when you stop it or leave its tab. Run it again to go on.`;
}

async function describeKey() {
  const key = graphiQLKey.get();
  const text = await request(VIEWER, {}, { key }).then(
    ({ viewer }) => (viewer ? `Signed in as ${viewer.uid} (${viewer.role.toLowerCase()}).` : 'Without a key you can read the leaderboard and submissions, unless the server has closed them.'),
    (error) => error.message,
  );
  if (key === graphiQLKey.get()) output.textContent = text;
}

async function start() {
  const defaultTabs = await Promise.all(
    EXAMPLES.map(async (name) => ({ query: await (await fetch(new URL(`examples/${name}.graphql`, import.meta.url))).text() })),
  );
  const root = ReactDOM.createRoot(container);
  root.render(React.createElement(GraphiQL, { fetcher: createFetcher(showStopped), defaultTabs, defaultEditorToolsVisibility: false }));
  bar.querySelector('button')?.addEventListener('click', () => {
    if (!confirm('Replace all tabs with the examples?')) return;
    root.unmount();
    for (const name of ['tabState', 'query', 'variables']) localStorage.removeItem(`graphiql:${name}`);
    location.reload();
  });
}

takeKeyFromAddress();
input.value = graphiQLKey.get();
input.addEventListener('input', () => {
  graphiQLKey.set(input.value);
  describeKey();
});
bar.addEventListener('submit', (event) => event.preventDefault());
describeKey();

if (React && ReactDOM && GraphiQL) {
  start();
} else {
  /** @type {Element} */ (container.firstElementChild).textContent =
    'GraphiQL could not be loaded. A binary that was built without npm at hand takes it from cdn.jsdelivr.net. ' +
    'To serve it with no network, run make build where npm is installed.';
}
