// The pages by their addresses. These are fragments, so the server needs one route and a proxy no rule.
import { chatPage } from './pages/chat.js';
import { leaderboardPage } from './pages/leaderboard/page.js';
import { signInPage } from './pages/sign-in.js';
import { submissionPage } from './pages/submission/page.js';
import { submissionsPage } from './pages/submissions.js';
import { resubmitPage, submitPage } from './pages/submit/page.js';
import { votePage } from './pages/vote.js';
import { missing } from './ui/states.js';

/** @import { Server, Viewer } from './api/types.js' */
/** @import { Child } from './ui/dom.js' */

/**
 * @typedef {object} Context
 * @property {string} slug The submission that the address names, if any.
 * @property {URLSearchParams} query
 * @property {Viewer | null} viewer
 * @property {Server} server
 * @property {AbortSignal} signal Aborts when the page is left, and so ends its requests and subscriptions.
 */

/** @typedef {(context: Context) => Child | Promise<Child>} Page */
/** @typedef {{ path: RegExp, section: string, page: Page, needsKey?: (server: Server) => boolean }} Route */

const always = () => true;

/** @type {Route[]} */
const ROUTES = [
  { path: /^$/, section: '#/', page: leaderboardPage },
  { path: /^\/vote$/, section: '#/vote', page: votePage, needsKey: (server) => !server.visitorsMayVote },
  { path: /^\/chat(?:\/([\w.-]+))?$/, section: '#/chat', page: chatPage, needsKey: always },
  { path: /^\/submissions$/, section: '#/submissions', page: submissionsPage },
  { path: /^\/submissions\/([\w.-]+)$/, section: '#/submissions', page: submissionPage },
  { path: /^\/submissions\/([\w.-]+)\/resubmit$/, section: '#/submit', page: resubmitPage, needsKey: always },
  { path: /^\/submit$/, section: '#/submit', page: submitPage, needsKey: always },
  { path: /^\/sign-in$/, section: '', page: signInPage },
  { path: /^/, section: '', page: () => missing('No such page', 'The console has no page at this address.') },
];

/** @param {string} hash */
export function findRoute(hash) {
  const [, path, query] = /^#?([^?]*?)\/?(?:\?(.*))?$/s.exec(hash) ?? [];
  const route = /** @type {Route} */ (ROUTES.find((candidate) => candidate.path.test(path)));
  return { route, slug: route.path.exec(path)?.[1] ?? '', query: new URLSearchParams(query) };
}
