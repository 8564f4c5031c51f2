// Sixty rows in two groups, served under /arena/.
import assert from 'node:assert/strict';
import { facts, follow, press, scenario, sees } from './scenario.js';

await scenario(async (open) => {
  const page = await open('/arena/');
  const names = () => page.locator('.name a').allTextContents();
  await sees(page, '50 of 60 submissions');
  await sees(page, /^Live$/);
  await sees(page, '2 groups that have never met');
  const first = await names();
  await press(page, 'Next');
  await sees(page, '10 of 60 submissions');
  assert.equal(new Set([...first, ...await names()]).size, 60);
  await press(page, 'Previous');
  await sees(page, '50 of 60 submissions');

  await page.getByLabel('Show').selectOption('Deployed');
  await sees(page, /^2 submissions/);
  const dots = page.getByRole('img', { name: /^Rating against throughput/ }).locator('.dot');
  await dots.nth(1).waitFor();
  const [upper, lower] = await dots.evaluateAll((all) => all.map((dot) => ({ y: dot.cy.baseVal.value, title: dot.textContent })));
  assert.ok(upper.y < lower.y);
  assert.ok(upper.title.startsWith((await names())[0]));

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
  await press(page, 'Sign out');
  await other.getByRole('link', { name: 'Sign in' }).waitFor();
});
