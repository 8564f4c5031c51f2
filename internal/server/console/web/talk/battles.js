// The requests behind the voting page.
import { ApiError, mutate, request, within } from '../api/client.js';
import { ERRORS } from '../api/fragments.js';
import { visitorToken } from '../api/visitor.js';
import { voterOf } from './parts.js';

/** @import { Battle, Viewer } from '../api/types.js' */
/** @import { Choice } from './ballot.js' */
/** @typedef {Battle & { byVisitor?: boolean }} OwnBattle One that a visitor opened stays that visitor's after a sign-in. */

const RESULT = /* GraphQL */ `
  fragment Result on Battle { id status shareable outcome unratedReason submissionA { slug displayName } submissionB { slug displayName } }`;
const OPEN = /* GraphQL */ `
  mutation Open($input: BattleCreateInput!) { battleCreate(input: $input) { battle { id shareable replyA replyB truncatedA truncatedB } userErrors { ...Errors } } } ${ERRORS}`;
const SKIP = /* GraphQL */ `mutation Skip($input: BattleSkipInput!) { battleSkip(input: $input) { battle { ...Result } userErrors { ...Errors } } } ${RESULT} ${ERRORS}`;
const VOTE = /* GraphQL */ `mutation Vote($input: BattleVoteInput!) { battleVote(input: $input) { battle { ...Result } userErrors { ...Errors } } } ${RESULT} ${ERRORS}`;
const STORED = /* GraphQL */ `query Stored($id: ID!) { battle(id: $id) { ...Result } } ${RESULT}`;

/** A vote takes milliseconds, and sending it again does no harm. */
const VOTE_TIMEOUT_MS = 10_000;

/** @param {Viewer | null} viewer */
export function battles(viewer) {
  /** @param {boolean | undefined} byVisitor @param {AbortSignal} signal */
  const optionsFor = async (byVisitor, signal) => ({ signal, key: byVisitor || !viewer ? await visitorToken(signal) : undefined });

  /** @param {string} mutation @param {object} input @param {boolean | undefined} byVisitor @param {AbortSignal} signal @returns {Promise<OwnBattle>} */
  async function send(mutation, input, byVisitor, signal) {
    const { battle } = await mutate(mutation, { ...input, voter: byVisitor ? undefined : voterOf(viewer) }, await optionsFor(byVisitor, signal));
    return { ...battle, byVisitor };
  }

  /** Returns a battle as the server has it, or null if it is not this voter's. @param {OwnBattle} battle @param {AbortSignal} signal @returns {Promise<OwnBattle | null>} */
  const read = ({ id, byVisitor }, signal) => within(VOTE_TIMEOUT_MS, signal, async (until) => {
    const { battle } = await request(STORED, { id }, await optionsFor(byVisitor, until));
    return battle && { ...battle, byVisitor };
  });

  /** @param {OwnBattle} battle @param {Choice} choice @param {boolean} shareable @param {AbortSignal} signal */
  const vote = ({ id, byVisitor }, choice, shareable, signal) => within(VOTE_TIMEOUT_MS, signal, (until) =>
    (choice === 'SKIP' ? send(SKIP, { battle: id, shareable }, byVisitor, until) : send(VOTE, { battle: id, shareable, outcome: choice }, byVisitor, until)));

  /**
   * Votes, and returns the battle as it ended, which an earlier vote whose answer was lost may have decided. Null is for one that is gone.
   * @param {OwnBattle} battle @param {Choice} choice @param {boolean} shareable @param {AbortSignal} signal
   */
  async function close(battle, choice, shareable, signal) {
    try {
      return await vote(battle, choice, shareable, signal);
    } catch (error) {
      const code = error instanceof ApiError ? error.code : '';
      if (code === 'NOT_FOUND' || code === 'EXPIRED') return null;
      if (code === 'CONFLICT' || code === 'INVALID_STATE') return read(battle, signal);
      throw error;
    }
  }

  /**
   * Repeats a shared battle's vote without its consent, which changes nothing else. It goes on when the page is left.
   * @param {OwnBattle} battle @returns {Promise<boolean>} False if the vote is somebody else's.
   */
  async function unshare(battle) {
    const { signal } = new AbortController();
    const stored = battle.outcome ? battle : await read(battle, signal);
    try {
      if (stored?.outcome && stored.shareable) await vote(stored, stored.outcome, false, signal);
      return true;
    } catch (error) {
      if (error instanceof ApiError && error.code === 'NOT_FOUND') return false;
      throw error;
    }
  }

  return { open: (/** @type {object} */ input, /** @type {AbortSignal} */ signal) => send(OPEN, input, !viewer, signal), read, vote, close, unshare };
}
