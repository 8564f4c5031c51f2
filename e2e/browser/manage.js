// The verbs of a submission's page, what a stranger sees of it, and how it bears a lost server and a lost key.
import assert from 'node:assert/strict';
import { confirm, cue, facts, follow, hasStatus, press, scenario, sees } from './scenario.js';

await scenario(async (open) => {
  const address = `/submissions/${facts.slug}`;
  const page = await open(`/#key=${facts.key}&page=${address}`);
  await hasStatus(page, 'PENDING');
  assert.equal(page.url(), `${facts.url}/#${address}`);

  await page.getByRole('progressbar', { name: 'Download' }).waitFor();
  await confirm(page, 'Cancel the run');
  await hasStatus(page, 'FAILED');
  await confirm(page, 'Retry');
  await hasStatus(page, 'DEPLOYED');

  const stranger = await open(`/#${address}`);
  await sees(stranger, 'No such submission');
  await confirm(page, 'Publish');
  await stranger.reload();
  await hasStatus(stranger, 'DEPLOYED');
  assert.deepEqual(await stranger.getByRole('heading', { level: 2 }).allTextContents(), ['Stress check', 'About', 'Sampling']);
  assert.equal(await stranger.getByRole('button').count(), 0);
  await follow(stranger, 'Vote');
  await sees(stranger, 'This page needs a key');

  await press(page, 'Measure');
  await page.getByRole('dialog').getByLabel('Measurement').selectOption('Judged scores');
  await press(page.getByRole('dialog'), 'Measure');
  await sees(page.getByRole('dialog'), /no judge/);
  await press(page, 'Back');

  await cue('stop');
  await sees(page, 'Reconnecting');
  await follow(stranger, 'Submissions');
  await sees(stranger.getByRole('alert'), 'The server cannot be reached');
  await cue('start');
  await press(stranger, 'Try again');
  await sees(stranger, '1 submission');
  await cue('deactivate');
  await hasStatus(page, 'INACTIVE');

  await confirm(page, 'Tear down');
  await hasStatus(page, 'TORNDOWN');
  await confirm(page, 'Redeploy');
  await hasStatus(page, 'DEPLOYED');
  await confirm(page, 'Deactivate');
  await hasStatus(page, 'INACTIVE');

  await cue('revoke');
  await sees(page, 'You are signed out');
  await hasStatus(page, 'INACTIVE');
  assert.equal(await page.getByRole('log').count(), 0);
});
