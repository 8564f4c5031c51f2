// Sixty rows in two groups, served under /arena/.
import assert from 'node:assert/strict';
import { facts, follow, onScreen, press, scenario, sees } from './scenario.js';

await scenario(async (open) => {
  const page = await open('/arena/');
  const names = () => page.locator('.name a').allTextContents();
  // The import is the larger group, and still leaves the first page to the server's own models and their plot.
  await sees(page, /^2 submissions/);
  await sees(page, /^Live$/);
  const dots = page.getByRole('img', { name: /^Rating against throughput/ }).locator('.dot');
  await dots.nth(1).waitFor();
  const [upper, lower] = await dots.evaluateAll((all) => all.map((dot) => ({ y: dot.cy.baseVal.value, title: dot.textContent })));
  assert.ok(upper.y < lower.y);
  assert.ok(upper.title.startsWith((await names())[0]));

  await follow(page, 'Imported');
  await sees(page, '1–50 of 58 submissions');
  assert.doesNotMatch(await page.getByRole('main').textContent(), /Provisional|deployable/);
  const first = await names();
  await follow(page, 'Next');
  await sees(page, '51–58 of 58 submissions');
  await onScreen(page.getByRole('heading', { name: 'Leaderboard' }));
  await page.reload();
  await sees(page, '51–58 of 58 submissions');
  assert.equal(new Set([...first, ...await names()]).size, 58);
  await follow(page, 'Previous');
  await sees(page, '1–50 of 58 submissions');
  // A search that only imported names match needs no source, and a page past the end is the last.
  await page.goto('/arena/#/?search=m5&page=9');
  await sees(page, /^9 submissions/);

  await follow(page, 'Submissions');
  await press(page, 'Show more');
  await sees(page, /^60 submissions/);
  assert.equal(new Set(await names()).size, 60);

  // A key that is kept on the device signs every tab in and out.
  const other = await page.context().newPage();
  await other.goto('/arena/#/sign-in');
  await other.getByLabel('API key').fill(facts.adminKey);
  await other.getByLabel('Stay signed in').check();
  await press(other, 'Sign in');
  await other.goto('/arena/#/');
  await other.getByLabel('Tag').fill('Depth:1');
  await sees(other, /^2 submissions/);
  await other.locator('.name a').first().click();
  await sees(other, 'Weakest segments');
  await follow(other, 'depth:1');
  await sees(other, /^2 submissions/);
  // GraphiQL starts with that key, and has one that is typed there to itself.
  const explorer = await page.context().newPage();
  await explorer.goto('/arena/graphiql/');
  await sees(explorer, 'Signed in as admin');
  await explorer.getByLabel('API key').fill('');
  await explorer.reload();
  await sees(explorer, 'Without a key');
  await page.reload();
  await press(page, 'Sign out');
  await other.getByRole('link', { name: 'Sign in' }).waitFor();
});
