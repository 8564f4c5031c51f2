// The links at the top: those that the viewer can use, with the rest of them under "More" where they do not fit.
import { ACCOUNTS, ADMINS, DEVELOPERS, FRONTENDS, isAmong } from './api/roles.js';
import { find, h, slot } from './ui/dom.js';

/** @import { Audience } from './api/roles.js' */
/** @import { Server, Viewer } from './api/types.js' */

/**
 * @typedef {object} Link
 * @property {string} name
 * @property {string} href
 * @property {(viewer: Viewer | null, server: Server) => boolean} [shown] To all by default.
 * @property {'bar' | 'roomy'} [place] In the bar always, or where the screen has room. Otherwise it is in the menu.
 */

/** So many links fit a small phone. */
const MOST_IN_BAR = 5;

/** @param {Audience} audience @returns {Link['shown']} */
const to = (audience) => (viewer) => isAmong(viewer, audience);

/** @type {Link['shown']} */
const unlessClosed = (viewer, server) => viewer != null || !server.boardIsClosed;

/** @type {Link[]} */
const LINKS = [
  { name: 'Leaderboard', href: '#/', place: 'bar', shown: unlessClosed },
  { name: 'Vote', href: '#/vote', place: 'bar' },
  { name: 'Chat', href: '#/chat', place: 'bar', shown: Boolean },
  { name: 'Submissions', href: '#/submissions', place: 'bar', shown: unlessClosed },
  { name: 'Submit', href: '#/submit', place: 'roomy', shown: to(DEVELOPERS) },
  { name: 'Experiments', href: '#/experiments', place: 'roomy', shown: to(DEVELOPERS) },
  { name: 'Comparisons', href: '#/comparisons', place: 'roomy', shown: to(DEVELOPERS) },
  { name: 'Rewards', href: '#/rewards', shown: to(DEVELOPERS) },
  { name: 'Aliases', href: '#/aliases', shown: to(ACCOUNTS) },
  { name: 'Voters', href: '#/voters', shown: to(FRONTENDS) },
  { name: 'Devices', href: '#/devices', shown: to(ADMINS) },
  { name: 'Accounts', href: '#/accounts', shown: to(ADMINS) },
  { name: 'Usage', href: '#/usage', shown: to(ADMINS) },
  { name: 'Webhooks', href: '#/webhooks', shown: to(ADMINS) },
  { name: 'Your keys', href: '#/keys', shown: to(ACCOUNTS) },
  { name: 'API', href: 'graphiql' },
];

/** @param {Link} link */
const anchor = ({ name, href, place }) => h('a', { href, class: place === 'roomy' && place }, name);

/** @type {HTMLButtonElement} */
const more = h('button', { type: 'button', 'aria-expanded': 'false', onclick: () => setOpen(more.ariaExpanded !== 'true') }, 'More');

/** @param {boolean} open */
const setOpen = (open) => more.setAttribute('aria-expanded', String(open));

const bar = slot((/** @type {Link[]} */ links) => {
  if (links.length <= MOST_IN_BAR) return links.map(anchor);
  return [links.filter((link) => link.place).map(anchor), h('div', { class: 'menu' }, more, h('div', links.filter((link) => link.place !== 'bar').map(anchor)))];
});
find('.top nav').append(bar.element);

addEventListener('click', ({ target }) => target !== more && setOpen(false));
addEventListener('focusin', ({ target }) => more.parentElement?.contains(/** @type {Node} */ (target)) || setOpen(false));
addEventListener('keydown', ({ key }) => {
  if (key !== 'Escape' || more.ariaExpanded !== 'true') return;
  setOpen(false);
  more.focus();
});

/** @param {Viewer | null} viewer @param {Server} server */
export const showNavigation = (viewer, server) => bar.update(LINKS.filter(({ shown }) => shown?.(viewer, server) ?? true));
