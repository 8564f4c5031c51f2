// The server's messages are written for programmers, and name its settings and ids. A visitor gets these in their place.

/** @import { UserError } from '../api/types.js' */

const AGAIN = 'Try again in a moment.';

/** @type {Record<string, string>} */
const BY_CODE = {
  OVERLOADED: `The server is busy. ${AGAIN}`,
  UNAVAILABLE: `This is not available right now. ${AGAIN}`,
  TIMEOUT: `This took too long. ${AGAIN}`,
  CANCELED: `This was broken off. ${AGAIN}`,
  INTERNAL: `Something went wrong on the server. ${AGAIN}`,
  FORBIDDEN: 'Sign in to do this.',
  LIMIT_EXCEEDED: 'This is too long for the server. Shorten it, or start anew.',
};

/** @param {number} seconds */
const wait = (seconds) => (seconds > 90 ? `Try again in ${Math.ceil(seconds / 60)} minutes.` : AGAIN);

/** @param {UserError} fault */
export function plainWords({ code, field, message, retryAfterSeconds }) {
  if (code === 'RATE_LIMITED') return `Too much has come from your network in a short time. ${wait(retryAfterSeconds ?? 0)}`;
  if (code === 'LIMIT_EXCEEDED' && field === 'voter') return 'Too many replies are waiting for your vote. Vote on those in your other tabs, or try again later.';
  if (code === 'INVALID_INPUT' && field?.startsWith('conversation')) return 'The models could not take this conversation. Change it, or start a new one.';
  return BY_CODE[code] ?? message;
}
