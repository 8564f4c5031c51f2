// Starts the console: finds out who is asking, and shows the page that the address names.
import { request } from './api/client.js';
import { currentKey, session, setKey, takeKeyFromAddress } from './api/session.js';
import { showNavigation } from './navigation.js';
import { signInAddress, signInPage } from './pages/sign-in.js';
import { findRoute } from './routes.js';
import { forgetTalks } from './talk/saved.js';
import { fill, find, h } from './ui/dom.js';
import { words } from './ui/format.js';
import { loading, notice, problem } from './ui/states.js';

/** @import { Server, Viewer } from './api/types.js' */

const WHO = /* GraphQL */ `query Who { viewer { uid role voter teammates { uid } } server { version visitorsMayVote boardIsClosed limits { pageSize } } }`;

const main = find('main');
/** @type {{ viewer: Viewer | null, server: Server } | undefined} */
let who;
let leave = new AbortController();

/** @param {Viewer | null} viewer */
function account(viewer) {
  // A page may have changed its address since it was drawn.
  const onclick = (/** @type {{ currentTarget: HTMLAnchorElement }} */ event) => (event.currentTarget.href = signInAddress());
  if (!viewer) return h('a', { class: 'button', href: signInAddress(), onclick }, 'Sign in');
  return [
    h('span', { class: 'who', title: words(viewer.role) }, viewer.uid),
    h('button', { type: 'button', onclick: () => setKey('') }, 'Sign out'),
  ];
}

/** @param {string} section */
function markSection(section) {
  for (const link of document.querySelectorAll('.top nav a')) link.ariaCurrent = link.getAttribute('href') === section ? 'page' : null;
}

async function show() {
  leave.abort();
  leave = new AbortController();
  const { signal } = leave;
  const { route, slug, query } = findRoute(location.hash);
  markSection(route.section);
  fill(main, loading());
  try {
    who ??= await request(WHO, {}, { signal });
    const { viewer, server } = /** @type {NonNullable<typeof who>} */ (who);
    fill(find('#account'), account(viewer));
    showNavigation(viewer, server);
    markSection(route.section);
    fill(find('footer'), `Tiltyard ${server.version}`);
    const page = route.needsKey?.(server) && !viewer ? signInPage : route.page;
    const content = await page({ slug, query, viewer, server, signal });
    signal.throwIfAborted();
    fill(main, content);
  } catch (error) {
    if (signal.aborted) return;
    fill(main, h('h1', 'This page could not be loaded'), problem(error, show));
  }
  document.title = `${main.querySelector('h1')?.textContent} · Tiltyard`;
  scrollTo(0, 0);
  // A conversation opens where it goes on.
  main.querySelector('[data-landing]')?.scrollIntoView({ block: 'start' });
  // This is what tells a screen reader that the page has changed.
  /** @type {HTMLElement} */ (main.querySelector('[autofocus]') ?? main).focus({ preventScroll: true });
}

// The browser would restore a place that belongs to content which has not come yet.
history.scrollRestoration = 'manual';
session.addEventListener('change', (event) => {
  const reason = /** @type {CustomEvent<string>} */ (event).detail;
  fill(find('#notices'), reason && notice('warning', `${currentKey() ? 'This tab is back on the key of this device.' : 'You are signed out.'} ${reason}`));
  // A key that was never accepted takes no conversation with it.
  if (!currentKey() && (!reason || who?.viewer)) forgetTalks();
  who = undefined;
  show();
});
addEventListener('hashchange', () => {
  fill(find('#notices'));
  if (!takeKeyFromAddress()) show();
});
if (!takeKeyFromAddress()) show();
