// An admin makes an account, whose owner signs in, makes a key and revokes the first. The server's pages hold two rows.
import assert from 'node:assert/strict';
import { audit } from './audit.js';
import { facts, follow, press, scenario, sees } from './scenario.js';
import { answer, fillIn, rowOf, titled } from './steps.js';

await scenario(async (open) => {
  const page = await open(`/#key=${facts.adminKey}&page=/accounts`, { permissions: ['clipboard-read', 'clipboard-write'] });
  const secret = () => page.getByLabel('The new key').inputValue();
  await press(page, 'New account');
  await fillIn(page, { Name: 'app' });
  await press(page, 'Create');
  await sees(page.getByRole('dialog'), 'is taken');
  await answer(page, 'Create', { Name: 'ada@example.org' });
  const first = await secret();
  await press(page, 'Copy');
  await sees(page, 'Copied');
  assert.equal(await page.evaluate(() => navigator.clipboard.readText()), first);
  await sees(page, 'Page 1: 2 of 3 accounts');
  await audit(page);

  await follow(page, 'Next');
  await sees(rowOf(page, 'ada@example.org'), 'Developer');
  assert.equal(await page.getByLabel('The new key').count(), 0);
  await follow(page, 'Previous');
  await follow(page, 'admin');
  await press(page, 'Revoke bootstrap');
  await sees(page.getByRole('dialog'), 'will not start again');
  await page.goto('/#/accounts/ada@example.org');
  await press(page, 'Revoke first');
  await sees(page.getByRole('dialog'), 'last key');
  await page.goto('/#/accounts/nobody');
  await titled(page, 'No such account');

  await page.goto(`/#key=${first}&page=/keys`);
  await press(page, 'New key');
  await answer(page, 'Create', { Name: facts.markup });
  const second = await secret();
  await sees(page.getByRole('table'), facts.markup);
  assert.equal(await page.locator('#planted').count(), 0);
  await press(page, 'Revoke first');
  await answer(page, 'Revoke');
  await sees(page, 'You are signed out');

  await page.goto(`/#key=${second}&page=/keys`);
  await sees(rowOf(page, 'first'), /^Revoked$/);
  await audit(page);
});
