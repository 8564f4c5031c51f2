// Starts GraphiQL with the example tabs, and keeps the key that the console also uses.
import { request } from '../api/client.js';
import { currentKey, setKey, takeKeyFromAddress } from '../api/session.js';
import { fetcher } from './fetcher.js';

const EXAMPLES = ['submit', 'watch', 'log', 'chat', 'battle', 'vote', 'leaderboard'];
const VIEWER = /* GraphQL */ `query Viewer { viewer { uid role } }`;

const { React, ReactDOM, GraphiQL } = /** @type {any} */ (window);
const container = /** @type {HTMLElement} */ (document.querySelector('#graphiql'));
const bar = /** @type {HTMLFormElement} */ (document.querySelector('#bar'));
const input = /** @type {HTMLInputElement} */ (bar.querySelector('input'));
const output = /** @type {HTMLOutputElement} */ (bar.querySelector('output'));

async function describeKey() {
  const key = currentKey();
  const text = await request(VIEWER, {}, { key }).then(
    ({ viewer }) => (viewer ? `Signed in as ${viewer.uid} (${viewer.role.toLowerCase()}).` : 'Without a key you can read the leaderboard and submissions.'),
    (error) => error.message,
  );
  if (key === currentKey()) output.textContent = text;
}

async function start() {
  const defaultTabs = await Promise.all(
    EXAMPLES.map(async (name) => ({ query: await (await fetch(new URL(`examples/${name}.graphql`, import.meta.url))).text() })),
  );
  const root = ReactDOM.createRoot(container);
  root.render(React.createElement(GraphiQL, { fetcher, defaultTabs, defaultEditorToolsVisibility: false }));
  bar.querySelector('button')?.addEventListener('click', () => {
    if (!confirm('Replace all tabs with the examples?')) return;
    root.unmount();
    for (const name of ['tabState', 'query', 'variables']) localStorage.removeItem(`graphiql:${name}`);
    location.reload();
  });
}

takeKeyFromAddress();
input.value = currentKey();
input.addEventListener('input', () => {
  setKey(input.value);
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
