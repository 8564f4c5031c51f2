// A reward is trained from a file and read beside its baselines. Another is trained on votes, scheduled and deleted.
import assert from 'node:assert/strict';
import { audit } from './audit.js';
import { confirm, cue, facts, follow, hasStatus, press, scenario, sees } from './scenario.js';
import { answer, fillIn, rowOf, titled } from './steps.js';

await scenario(async (open) => {
  const page = await open(`/#key=${facts.developerKey}&page=/rewards`);
  await sees(page, 'No learned rewards yet');

  async function train(pairs) {
    await page.getByLabel('A file of pairs').setInputFiles({ name: 'pairs.jsonl', mimeType: 'text/plain', buffer: Buffer.from(pairs) });
    await press(page, 'Train');
  }
  await follow(page, 'Train a reward');
  await fillIn(page, { Name: 'taste' });
  await train(facts.pairs);
  await hasStatus(page, 'READY');
  await sees(rowOf(page, 'taste_v1'), '100.0%');
  await sees(page, 'The file: 60');
  assert.equal(await page.getByRole('button', { name: 'Schedule' }).count(), 0);

  await follow(page, 'Train a new version');
  await train(facts.pairs);
  await titled(page, 'taste_v2');
  await hasStatus(page, 'READY');
  await sees(rowOf(page, 'Longer reply'), '100.0%');
  await sees(rowOf(page, 'Present reward'), 'taste_v1');
  await audit(page);
  await follow(page, 'all versions');
  await sees(page, '2 versions');
  await audit(page);

  await page.goto(`/#key=${facts.adminKey}&page=/rewards/new?name=crowd`);
  await page.getByLabel('Votes').uncheck();
  await press(page, 'Train');
  await sees(page.getByRole('alert'), /pairs/);
  await page.getByLabel('Votes').check();
  await fillIn(page, { 'Only from': '2020-01-31' });
  await press(page, 'Train');
  await hasStatus(page, 'READY');
  await sees(page, 'Votes: 55');
  await press(page, 'Schedule');
  await answer(page, 'Schedule', { 'Hours between trainings': '24' });
  await sees(page, 'Every 24 h');
  await cue('it is scheduled');
  await confirm(page, 'End the schedule');
  await page.getByText('Every 24 h').waitFor({ state: 'detached' });
  await confirm(page, 'Delete');
  await sees(page, '2 versions');
  await page.goto('/#/rewards/nothing');
  await titled(page, 'No such reward');

  // The browser logs a refused upload as an error, which would fail the script.
  page.removeAllListeners('console');
  await page.goto('/#/rewards/new?name=taste');
  await train('{"chosen": "Only one side"}');
  await sees(page.locator('.field:has([name=pairsFile])'), 'Line 1');
  await audit(page);
});
