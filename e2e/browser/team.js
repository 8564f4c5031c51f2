// On a closed board a visitor only votes. An admin forms a team, lets an account go, adds a webhook and reads the usage.
import assert from 'node:assert/strict';
import { audit } from './audit.js';
import { confirm, facts, follow, press, say, scenario, sees } from './scenario.js';
import { answer, choose, fillIn, rowOf, titled } from './steps.js';

await scenario(async (open) => {
  const page = await open('/');
  await titled(page, 'Sign in');
  assert.deepEqual(await page.getByRole('navigation', { name: 'Pages' }).getByRole('link').allTextContents(), ['Vote', 'API']);
  await follow(page, 'Vote');
  await say(page, 'Hello');
  await press(page, 'A is better');
  await sees(page, 'You chose reply A over reply B.');

  await page.goto(`/#key=${facts.adminKey}&page=/accounts/bob`);
  await press(page, 'Set the team');
  await answer(page, 'Set the team', { Team: 'research' });
  await sees(page, 'bob · Developer · Team research');
  const bob = await open(`/#key=${facts.bobsKey}&page=/submissions/${facts.slug}`);
  await bob.getByRole('link', { name: 'Resubmit' }).waitFor();
  assert.equal(await bob.getByRole('button', { name: 'Publish' }).count(), 0);

  await page.goto('/#/accounts/ada');
  await titled(page, 'Account ada');
  await press(page, 'Hand on its submissions');
  await fillIn(page, { 'New owner': 'nobody' });
  await press(page, 'Hand on');
  await sees(page.getByRole('dialog'), 'There is no developer');
  await answer(page, 'Hand on', { 'New owner': 'bob' });
  await sees(page, '1 submission went to bob.');
  await bob.getByRole('button', { name: 'Publish' }).waitFor();
  await press(page, 'Change the role');
  await choose(page, 'Role', 'Admin');
  await answer(page, 'Change the role');
  await sees(page, 'ada · Admin');
  await audit(page);

  await page.goto('/#/accounts/bob');
  await titled(page, 'Account bob');
  await confirm(page, 'Disable');
  await sees(bob, 'You are signed out. The account has been disabled.');
  await confirm(page, 'Enable');

  await page.goto('/#/webhooks');
  await press(page, 'New webhook');
  await choose(page, 'Ended runs', 'Leave out');
  await answer(page, 'Create', { Address: facts.receiver });
  assert.match(await page.getByLabel('The new secret').inputValue(), /^whsec_/);
  await sees(page, 'Moved aliases, Verdicts, Below the gate, Status changes');
  await confirm(page, 'Ping');
  await sees(rowOf(page, 'webhook.ping'), 'Delivered');
  await audit(page);
  await confirm(page, 'Delete');
  await titled(page, 'No deliveries');

  await page.goto('/#/usage');
  await choose(page, 'By', 'Account');
  await sees(rowOf(page, '_visitors'), /^2$/);
  await audit(page);
});
