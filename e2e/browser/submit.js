// A developer's first visit: sign in, mend a form, do a dry run, submit, watch, resubmit and chat.
import assert from 'node:assert/strict';
import { cue, facts, follow, hasStatus, press, say, scenario, sees } from './scenario.js';

await scenario(async (open) => {
  const page = await open('/');
  const field = (label) => page.getByLabel(label, { exact: true }).filter({ visible: true });
  const faultOf = (label) => field(label).locator('+ .fault');
  await sees(page, 'No ratings yet');
  await follow(page, 'Submissions');
  await sees(page, 'No submissions yet');

  await follow(page, 'Submit a model');
  await field('API key').fill('ty_unknown');
  await press(page, 'Sign in');
  await sees(page.getByRole('alert'), /key/);
  await field('API key').fill(` export TILTYARD_API_KEY="${facts.key}" `);
  await press(page, 'Sign in');

  await field('Top K').fill('many');
  await press(page, 'Submit');
  await sees(faultOf('Repo'), 'Fill this in');
  await sees(faultOf('Top K'), '"many" is not a whole number');

  await field('Repo').fill(' https://huggingface.co/acme/tiny ');
  await field('Top K').fill('');
  await field('Temperature').fill('9');
  await page.getByText('Prompt format').click();
  await field('Edit the templates').check();
  await field('User message').fill('You: {mesage}\\n');
  await press(page, 'Submit');
  await sees(faultOf('Temperature'), '5');
  await sees(faultOf('User message'), 'mesage');
  assert.equal(await faultOf('Repo').textContent(), '');

  const settings = { Temperature: '0,9', 'Best of': '2', 'Max output tokens': '6', 'Stopping words': '\\n\n END\n', Memory: '', 'User message': 'You: {message}\\n' };
  for (const [label, text] of Object.entries(settings)) await field(label).fill(text);
  await page.getByText('Names and visibility').click();
  await field('Display name').fill('First try');
  await page.keyboard.press('Enter');
  await sees(page, 'LlamaForCausalLM');
  await sees(field('The sample prompt'), /You: .*\n/);
  await cue('nothing is stored');

  await press(page, 'Submit');
  await hasStatus(page, 'PENDING');
  const deploy = page.locator('.run[data-kind=DEPLOY]');
  await deploy.getByRole('progressbar', { name: 'Download' }).waitFor();
  await sees(deploy.getByRole('log'), 'run started');
  await cue('release the download');
  await hasStatus(page, 'DEPLOYED');
  await sees(deploy.getByRole('log'), 'run succeeded');
  assert.equal(await deploy.locator('.timeline [data-status=SUCCEEDED]').count(), 6);
  assert.deepEqual(await page.locator('.history .badge').allTextContents(), ['Deployed', 'Pending']);
  await page.getByRole('img', { name: /^Latency by/ }).waitFor();
  await sees(page, 'of 6 replies passed');

  await follow(page, 'Resubmit');
  assert.equal(await field('Temperature').inputValue(), '0.9');
  await field('Best of').fill('3');
  await page.getByText('Names and visibility').click();
  await field('Display name').fill('');
  await press(page, 'Check');
  await sees(page, 'The checks have passed');
  await press(page, 'Resubmit');
  await page.getByRole('heading', { name: 'acme-tiny_v2' }).waitFor();
  await hasStatus(page, 'DEPLOYED');
  assert.equal(await deploy.locator('.timeline [data-status=SKIPPED]').count(), 3);

  await follow(page.getByRole('main'), 'Chat');
  await say(page, 'Hello there');
  await sees(page, '3 candidates');
  const scores = (await page.locator('.candidates .score').allTextContents()).map(Number);
  assert.equal(scores.filter((score) => score < 0).length, 3);
  assert.deepEqual(scores, scores.toSorted((a, b) => b - a));
  // A candidate shows letter for letter, and the reply without its stars and bullets.
  const letters = async (selector) => (await page.locator(selector).textContent()).replace(/\P{L}/gu, '');
  assert.equal(await letters('.chosen .text'), await letters('.message.bot > .text'));
  await page.reload();
  await page.getByText('What the model read').click();
  await sees(field('The prompt'), 'You: Hello there');

  await follow(page, 'Submit');
  await follow(page, 'Blend');
  await field('Members').fill('acme-tiny_v1, acme-tiny_v2\n');
  await press(page, 'Submit');
  await hasStatus(page, 'DEPLOYED');

  await follow(page, 'Submissions');
  await sees(page, '3 submissions');
  await field('Search').fill('FIRST');
  await sees(page, '1 submission');
  await page.reload();
  await sees(page, '1 submission');
});
