// An experiment with voters, an A/B test and an experiment that its owner judges, each from its form to its verdict.
import assert from 'node:assert/strict';
import { audit } from './audit.js';
import { confirm, cue, facts, follow, hasStatus, press, scenario, sees } from './scenario.js';
import { answer, choose, fillIn, rowOf, strongerSeat, titled } from './steps.js';

await scenario(async (open) => {
  const page = await open(`/#key=${facts.adminKey}&page=/experiments`);
  await sees(page, 'No experiments yet');

  await follow(page, 'Start an experiment');
  await follow(page, 'With voters');
  await page.getByText('Requirements and caps').click();
  await fillIn(page, { Temperature: 'hot', 'Most battles': '1o0' });
  await press(page, 'Start');
  await page.getByLabel('Temperature', { exact: true }).and(page.locator('[aria-invalid]')).waitFor();
  await fillIn(page, { 'Most battles': '' });
  await fillIn(page, { Temperature: '0.2, warm', 'Alias for the winner': 'production', Incumbent: 'nobody' });
  await press(page, 'Start');
  await sees(page, '"warm" is not a number');
  await audit(page);
  await fillIn(page, { Temperature: '0.2, 0.6' });
  await press(page, 'Start');
  await page.locator('[name=incumbent][aria-invalid]').waitFor();
  await fillIn(page, { Incumbent: 'production' });
  await press(page, 'Start');
  await hasStatus(page, 'RUNNING');

  await cue('vote four times');
  await sees(page, '4 of at most');
  await sees(page.getByRole('table'), /% to .*%/);
  await audit(page);
  await cue('stop');
  await sees(page, 'Reconnecting');
  await cue('start');
  await cue('vote until it ends');
  await titled(page, 'alder_v3 is better');
  await sees(page, 'The alias production went to');
  await sees(rowOf(page, 'temperature=0.6'), '100.0%');
  assert.equal(await page.getByRole('button', { name: /Promote|Cancel/ }).count(), 0);
  await audit(page);

  async function startABTest(incumbent, challenger) {
    await page.goto(`/#/experiments/new?incumbent=${incumbent}`);
    await fillIn(page, { Challenger: challenger });
    await press(page, 'Start');
    await hasStatus(page, 'RUNNING');
  }
  await startABTest('production', 'birch_v1');
  await cue('vote until it ends');
  await titled(page, 'The incumbent alder_v3 is better');
  await press(page, 'Promote the winner');
  await answer(page, 'Promote', { Alias: 'best' });
  await titled(page, 'best');
  await sees(page, 'It won the experiment');

  await startABTest('alder_v1', 'birch_v1');
  await confirm(page, 'Cancel the experiment');
  await titled(page, 'It was canceled');

  await page.goto('/#/experiments/new?kind=judge&incumbent=alder_v1');
  await choose(page, 'Add a submission', 'birch (birch_v1)');
  await press(page, 'Start');
  await page.setViewportSize({ width: 1280, height: 2000 });
  await follow(page, 'Judge');
  for (let seat; (seat = await strongerSeat(page)); ) await page.keyboard.press(seat);
  await sees(page, 'The experiment has ended');
  await follow(page, 'See the results');
  await titled(page, 'birch_v1 is better');

  await follow(page, 'Experiments');
  await sees(page, '4 experiments');
  await audit(page);
  await choose(page, 'Status', 'Canceled');
  await sees(page, '1 experiment');
  await page.reload();
  await sees(rowOf(page, 'birch_v1 against alder_v1'), 'Canceled');
  await sees(page, '1 experiment');
  await page.goto('/#/experiments/nothing');
  await titled(page, 'No such experiment');
});
