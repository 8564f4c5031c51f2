// Tells a page when to read again. No subscription follows every change to a submission, but the leaderboard is fitted
// anew after each: a status, a publish, an alias, a score, a profile or a vote. The time of its fit stands for them all.
import { follow } from './socket.js';

const CHANGES = /* GraphQL */ `subscription Changes { leaderboard(first: 1) { updatedAt } }`;

/** Calls that come while the task runs become one more run after it. @param {() => Promise<unknown>} task */
export function coalesced(task) {
  let running = false;
  let wanted = false;
  return async () => {
    wanted = true;
    if (running) return;
    for (running = true; wanted; ) {
      wanted = false;
      await task();
    }
    running = false;
  };
}

/** A busy arena changes all the time, so a reader rests this long before it reads again. */
const REST_MS = 1000;

/**
 * @param {() => Promise<unknown>} read Is called on each connection and after changes, one call at a time. It must not throw.
 * @param {{ signal: AbortSignal, onConnected?: () => void, onLost?: () => void, onError: (error: unknown) => void }} options
 */
export function followChanges(read, { signal, onConnected, onLost, onError }) {
  const readAndRest = coalesced(async () => {
    if (signal.aborted) return;
    await read();
    await new Promise((resolve) => setTimeout(resolve, REST_MS));
  });
  function onData() {
    onConnected?.();
    readAndRest();
  }
  follow(CHANGES, { signal, onData, onLost, onError });
}
