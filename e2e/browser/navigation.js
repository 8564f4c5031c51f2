// On a phone, each role is offered the pages that it can use, and is told which key the others need.
import assert from 'node:assert/strict';
import { audit } from './audit.js';
import { facts, follow, press, scenario, sees } from './scenario.js';
import { titled } from './steps.js';

const PHONE = { width: 340, height: 640 };
const FOR_ALL_KEYS = ['Leaderboard', 'Vote', 'Chat', 'Submissions'];
const FOR_DEVELOPERS = ['Submit', 'Experiments', 'Comparisons', 'Rewards'];

await scenario(async (open) => {
  const page = await open('/#/devices', { viewport: PHONE });
  const bar = page.getByRole('navigation', { name: 'Pages' });
  const links = () => bar.getByRole('link').allTextContents();
  async function refused(key, address, needs) {
    await page.goto(`/#key=${key}&page=${address}`);
    await sees(page, `This page needs ${needs}`);
  }
  async function offered() {
    await press(bar, 'More');
    return links();
  }

  await sees(page, 'This page needs a key');
  assert.deepEqual(await links(), ['Leaderboard', 'Vote', 'Submissions', 'API']);
  await refused(facts.token, '/keys', 'an account’s key');
  assert.deepEqual(await links(), [...FOR_ALL_KEYS, 'API']);

  await refused(facts.frontendKey, '/experiments', 'a developer’s or an admin’s key');
  assert.deepEqual(await offered(), [...FOR_ALL_KEYS, 'Aliases', 'Voters', 'Your keys', 'API']);
  await page.keyboard.press('Escape');
  assert.deepEqual(await links(), FOR_ALL_KEYS);

  await refused(facts.developerKey, '/voters', 'a frontend’s or an admin’s key');
  assert.deepEqual(await offered(), [...FOR_ALL_KEYS, ...FOR_DEVELOPERS, 'Aliases', 'Your keys', 'API']);
  await follow(bar, 'Experiments');
  assert.deepEqual(await links(), FOR_ALL_KEYS);
  await follow(page, 'Start an experiment');
  await sees(page, 'It takes no live battles');
  assert.equal(await page.getByText(/A\/B test|Alias for the winner/).count(), 0);
  await audit(page);

  await page.goto(`/#key=${facts.adminKey}&page=/devices`);
  await sees(page, 'runs no engines itself');
  assert.deepEqual(await offered(), [...FOR_ALL_KEYS, ...FOR_DEVELOPERS, 'Aliases', 'Voters', 'Devices', 'Accounts', 'Usage', 'Webhooks', 'Your keys', 'API']);
  assert.equal(await bar.locator('[aria-current]').textContent(), 'Devices');
  await audit(page);
  await follow(bar, 'Voters');
  await titled(page, 'No voters yet');
});
