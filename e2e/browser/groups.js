// A board with groups and provisional rows, under votes and through an outage.
import assert from 'node:assert/strict';
import { cue, follow, scenario, sees } from './scenario.js';

await scenario(async (open) => {
  const page = await open('/');
  await sees(page, /^Live$/);
  await sees(page, 'There are two rankings');
  assert.deepEqual((await page.locator('td.rank > :first-child').allTextContents()).map((rank) => rank[0] === '~'), [false, false, true]);

  // The vote redraws the row between the press and the release.
  const [socket] = await Promise.all([page.waitForEvent('websocket'), page.reload()]);
  await sees(page, /^Live$/);
  await page.locator('.name a').first().hover();
  await page.mouse.down();
  await Promise.all([socket.waitForEvent('framereceived', ({ payload }) => payload.includes('"numBattles":7')), cue('vote')]);
  await page.evaluate(() => new Promise(requestAnimationFrame));
  await page.mouse.up();
  await sees(page, 'US Pacific date');
  await page.goBack();
  await sees(page, /^Live$/);

  await cue('import');
  await sees(page, 'Imported models have never met');
  await follow(page, 'Imported');
  await sees(page, 'Groups have never met');
  const tables = page.getByRole('group', { name: /^Leaderboard of group/ });
  assert.equal(await tables.count(), 2);
  // On an axis of its own, each group's bars reach both ends.
  for (const table of await tables.all()) {
    const ends = await table.locator('.interval').evaluateAll((bars) => bars.flatMap(({ style }) => ['--low', '--high'].map((end) => parseFloat(style.getPropertyValue(end)))));
    assert.deepEqual([Math.min(...ends), Math.max(...ends)], [0, 100]);
  }

  await cue('stop');
  await sees(page, 'Reconnecting');
  await page.getByLabel('Search').fill('llama 2');
  await sees(page.getByRole('alert'), 'cannot be reached');
  await cue('start');
  await sees(page, /^1 submission/);
  await sees(page, /^Live$/);
  assert.deepEqual(await page.locator('.name a').allTextContents(), ['LLaMA-2']);
  assert.equal(await page.getByRole('alert').count(), 0);
});
