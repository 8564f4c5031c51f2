// A visitor has no key, and votes with a token that this browser keeps and renews.
import { ApiError, request } from './client.js';
import { ERRORS } from './fragments.js';
import { load, save } from './storage.js';

const VISIT = /* GraphQL */ `mutation Visit { visitorTokenCreate { token userErrors { ...Errors } } } ${ERRORS}`;

/** @param {string} key The last token, which keeps the voter the same, or none for a new voter. @param {AbortSignal} [signal] @returns {Promise<string>} */
async function newToken(key, signal) {
  const { token, userErrors } = (await request(VISIT, {}, { key, signal })).visitorTokenCreate;
  if (userErrors.length) throw new ApiError(userErrors);
  save('localStorage', 'visitor', token);
  return token;
}

/**
 * Returns a token that has its whole life before it. Only the server says whether the last has expired, since a phone's clock may be wrong.
 * @param {AbortSignal} [signal]
 */
export async function visitorToken(signal) {
  const last = load('localStorage', 'visitor');
  try {
    return await newToken(last, signal);
  } catch (error) {
    if (last && error instanceof ApiError && error.code === 'UNAUTHENTICATED') return newToken('', signal);
    throw error;
  }
}
