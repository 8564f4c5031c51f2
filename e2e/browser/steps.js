// Steps that the scripts of lists, forms and blind judging share.
import { press } from './scenario.js';

/** Fills in fields by their labels. */
export async function fillIn(within, values) {
  for (const [label, value] of Object.entries(values)) await within.getByLabel(label, { exact: true }).fill(value);
}

export const choose = (within, label, option) => within.getByLabel(label, { exact: true }).selectOption({ label: option });

/** Fills in the open dialog, presses its verb, and waits until that has succeeded. */
export async function answer(page, verb, values = {}) {
  const dialog = page.getByRole('dialog');
  await fillIn(dialog, values);
  await press(dialog, verb);
  await dialog.waitFor({ state: 'detached' });
}

export const rowOf = (page, text) => page.getByRole('row').filter({ hasText: text });

export const titled = (page, name) => page.getByRole('heading', { name, exact: true }).waitFor();

/** Waits for a match that takes a vote, and returns the seat of its stronger reply, counted from 1. It is null when none will come. */
export async function strongerSeat(page) {
  const results = page.getByRole('link', { name: 'See the results' });
  await page.getByRole('button', { name: 'Tie', disabled: false }).or(results).waitFor();
  if (await results.isVisible()) return null;
  const [a, b] = (await page.locator('.pair .text').allTextContents()).map((reply) => Number(/strength is (-?\d+)/.exec(reply)[1]));
  return a > b ? '1' : '2';
}
