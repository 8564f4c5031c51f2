// The pages by their addresses. These are fragments, so the server needs one route and a proxy no rule.
import { ACCOUNTS, ADMINS, DEVELOPERS, FRONTENDS, isAmong } from './api/roles.js';
import { keysPage } from './pages/accounts/keys.js';
import { accountsPage } from './pages/accounts/list.js';
import { aliasesPage } from './pages/aliases/list.js';
import { aliasPage } from './pages/aliases/page.js';
import { chatPage } from './pages/chat.js';
import { judgeComparisonPage, judgeExperimentPage } from './pages/comparisons/judge.js';
import { comparisonsPage } from './pages/comparisons/list.js';
import { matchesPage } from './pages/comparisons/matches.js';
import { newComparisonPage } from './pages/comparisons/new.js';
import { comparisonPage } from './pages/comparisons/page.js';
import { devicesPage } from './pages/devices/page.js';
import { experimentsPage } from './pages/experiments/list.js';
import { newExperimentPage } from './pages/experiments/new.js';
import { experimentPage } from './pages/experiments/page.js';
import { leaderboardPage } from './pages/leaderboard/page.js';
import { rewardsPage } from './pages/rewards/list.js';
import { newRewardPage } from './pages/rewards/new.js';
import { rewardPage } from './pages/rewards/page.js';
import { signInPage } from './pages/sign-in.js';
import { segmentsPage } from './pages/submission/all-segments.js';
import { battlesPage } from './pages/submission/battles.js';
import { submissionPage } from './pages/submission/page.js';
import { submissionsPage } from './pages/submissions.js';
import { resubmitPage, submitPage } from './pages/submit/page.js';
import { usagePage } from './pages/usage.js';
import { votePage } from './pages/vote.js';
import { votersPage } from './pages/voters.js';
import { webhooksPage } from './pages/webhooks/page.js';
import { deadEnd } from './ui/links.js';
import { missing } from './ui/states.js';

/** @import { Audience } from './api/roles.js' */
/** @import { Server, Viewer } from './api/types.js' */
/** @import { Child } from './ui/dom.js' */

/**
 * @typedef {object} Context
 * @property {string} slug What the address names, if anything: a slug, an id or a name.
 * @property {URLSearchParams} query
 * @property {Viewer | null} viewer
 * @property {Server} server
 * @property {AbortSignal} signal Aborts when the page is left, and so ends its requests and subscriptions.
 */

/** @typedef {(context: Context) => Child | Promise<Child>} Page */
/** @typedef {{ path: RegExp, section: string, page: Page, needsKey?: (server: Server) => boolean }} Route */

const always = () => true;
/** @param {Server} server */
const ifClosed = (server) => server.boardIsClosed;

/** A page for some roles. Without a key it asks for one, and with another it says which it needs. @param {Audience} audience @param {Page} page */
const only = (audience, page) => ({
  needsKey: always,
  /** @type {Page} */
  page: (context) => (isAmong(context.viewer, audience) ? page(context) : deadEnd('Not for this key', `This page needs ${audience.needs}.`, '#/', 'See the leaderboard')),
});

/** @type {Route[]} */
const ROUTES = [
  { path: /^$/, section: '#/', page: leaderboardPage, needsKey: ifClosed },
  { path: /^\/vote$/, section: '#/vote', page: votePage, needsKey: (server) => !server.visitorsMayVote },
  { path: /^\/chat(?:\/([\w.-]+))?$/, section: '#/chat', page: chatPage, needsKey: always },
  { path: /^\/submissions$/, section: '#/submissions', page: submissionsPage, needsKey: ifClosed },
  { path: /^\/submissions\/([\w.-]+)$/, section: '#/submissions', page: submissionPage, needsKey: ifClosed },
  { path: /^\/submissions\/([\w.-]+)\/resubmit$/, section: '#/submit', page: resubmitPage, needsKey: always },
  { path: /^\/submit$/, section: '#/submit', page: submitPage, needsKey: always },
  { path: /^\/submissions\/([\w.-]+)\/segments$/, section: '#/submissions', ...only(ACCOUNTS, segmentsPage) },
  { path: /^\/submissions\/([\w.-]+)\/battles$/, section: '#/submissions', ...only(ACCOUNTS, battlesPage) },
  { path: /^\/experiments$/, section: '#/experiments', ...only(DEVELOPERS, experimentsPage) },
  { path: /^\/experiments\/new$/, section: '#/experiments', ...only(DEVELOPERS, newExperimentPage) },
  { path: /^\/experiments\/(\w+)$/, section: '#/experiments', ...only(DEVELOPERS, experimentPage) },
  { path: /^\/experiments\/(\w+)\/judge$/, section: '#/experiments', ...only(DEVELOPERS, judgeExperimentPage) },
  { path: /^\/comparisons$/, section: '#/comparisons', ...only(DEVELOPERS, comparisonsPage) },
  { path: /^\/comparisons\/new$/, section: '#/comparisons', ...only(DEVELOPERS, newComparisonPage) },
  { path: /^\/comparisons\/(\w+)$/, section: '#/comparisons', ...only(DEVELOPERS, comparisonPage) },
  { path: /^\/comparisons\/(\w+)\/judge$/, section: '#/comparisons', ...only(DEVELOPERS, judgeComparisonPage) },
  { path: /^\/comparisons\/(\w+)\/matches$/, section: '#/comparisons', ...only(DEVELOPERS, matchesPage) },
  { path: /^\/rewards$/, section: '#/rewards', ...only(DEVELOPERS, rewardsPage) },
  { path: /^\/rewards\/new$/, section: '#/rewards', ...only(DEVELOPERS, newRewardPage) },
  { path: /^\/rewards\/([\w.-]+)$/, section: '#/rewards', ...only(DEVELOPERS, rewardPage) },
  { path: /^\/aliases$/, section: '#/aliases', page: aliasesPage, needsKey: ifClosed },
  { path: /^\/aliases\/([\w.-]+)$/, section: '#/aliases', ...only(ADMINS, aliasPage) },
  { path: /^\/voters$/, section: '#/voters', ...only(FRONTENDS, votersPage) },
  { path: /^\/devices$/, section: '#/devices', ...only(ADMINS, devicesPage) },
  { path: /^\/accounts$/, section: '#/accounts', ...only(ADMINS, accountsPage) },
  { path: /^\/accounts\/([\w.@-]+)$/, section: '#/accounts', ...only(ADMINS, keysPage) },
  { path: /^\/usage$/, section: '#/usage', ...only(ADMINS, usagePage) },
  { path: /^\/webhooks$/, section: '#/webhooks', ...only(ADMINS, webhooksPage) },
  { path: /^\/keys$/, section: '#/keys', ...only(ACCOUNTS, keysPage) },
  { path: /^\/sign-in$/, section: '', page: signInPage },
  { path: /^/, section: '', page: () => missing('No such page', 'The console has no page at this address.') },
];

/** @param {string} hash */
export function findRoute(hash) {
  const [, path, query] = /^#?([^?]*?)\/?(?:\?(.*))?$/s.exec(hash) ?? [];
  const route = /** @type {Route} */ (ROUTES.find((candidate) => candidate.path.test(path)));
  return { route, slug: route.path.exec(path)?.[1] ?? '', query: new URLSearchParams(query) };
}
