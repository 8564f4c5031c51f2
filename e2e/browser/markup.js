// The models' names and replies hold markup, and so does a config that a run's log quotes. Each place must show it letter for letter.
import assert from 'node:assert/strict';
import { facts, follow, press, say, scenario, sees } from './scenario.js';

const { markup, slug } = facts;

await scenario(async (open) => {
  const page = await open(`/#key=${facts.adminKey}&page=/vote`);
  async function showsAsText(...selectors) {
    for (const selector of selectors) await sees(page.locator(selector), markup);
    assert.equal(await page.locator('#planted, main img').count(), 0);
  }

  await page.getByText('Change the character').click();
  await page.getByLabel('Bot’s name').fill(markup);
  await say(page, markup);
  await showsAsText('.message.user', '.ballot');
  await press(page, 'A is better');
  await showsAsText('.message.bot .sender', '.message.bot .text', '.verdict');

  await follow(page, 'Leaderboard');
  await showsAsText('.board .name');
  await follow(page, 'Submissions');
  await page.getByRole('heading', { name: 'Submissions' }).waitFor();
  await showsAsText('.name');
  await page.goto(`/#/chat/${slug}`);
  await say(page, 'Hello');
  await showsAsText('.message.bot .text');

  await page.goto(`/#/submissions/${slug}`);
  await page.getByText('failing examples').click();
  await showsAsText('h1', '.examples');
  assert.equal(await page.title(), `One ${markup} · Tiltyard`);

  await page.goto(`/#/submissions/${facts.refused}`);
  await showsAsText('.log', '.run .notice', '.history');
});
