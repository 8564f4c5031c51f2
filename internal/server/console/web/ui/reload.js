// Keeps a page current where there is no subscription for it.
import { fill, h } from './dom.js';
import { problem } from './states.js';

const POLL_MS = 5000;

/**
 * Reads and draws on demand. A late answer never replaces a newer one, and a failure shows in `trouble` until a read succeeds.
 * @template T @param {AbortSignal} signal @param {() => Promise<T>} read @param {(data: T) => void} draw
 */
export function reloader(signal, read, draw) {
  const trouble = h('div', { class: 'slot' });
  let asked = 0;
  let drawn = 0;
  async function refresh() {
    const turn = ++asked;
    try {
      const data = await read();
      if (turn < drawn) return;
      drawn = turn;
      fill(trouble);
      draw(data);
    } catch (error) {
      if (!signal.aborted && turn === asked) fill(trouble, problem(error, refresh));
    }
  }
  return { trouble, refresh };
}

/** Refreshes now and then, while the tab shows and that is wanted. @param {AbortSignal} signal @param {() => Promise<void>} refresh */
export async function poll(signal, refresh, wanted = () => true) {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    if (signal.aborted) return;
    if (!document.hidden && wanted()) await refresh();
  }
}
