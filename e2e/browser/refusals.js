// A message or a key that is refused costs no conversation.
import assert from 'node:assert/strict';
import { facts, press, say, scenario, sees } from './scenario.js';

await scenario(async (open) => {
  const page = await open('/#/sign-in');
  await page.getByLabel('API key').fill(facts.key);
  await page.getByLabel('Stay signed in').check();
  await press(page, 'Sign in');
  await page.getByRole('button', { name: 'Sign out' }).waitFor();

  const tooLong = 'x'.repeat(3000);
  for (const [address, reply] of [['/#/vote', '.ballot'], ['/#/chat', '.transcript .message.bot']]) {
    await page.goto(address);
    await page.reload();
    await say(page, tooLong);
    await page.getByRole('alert').waitFor();
    assert.equal(await page.getByLabel('Message').inputValue(), tooLong);
    await say(page, 'Shorter');
    await page.locator(reply).waitFor();
  }

  const other = await page.context().newPage();
  await other.goto('/#key=unknown');
  await sees(other, 'back on the key of this device');
  await page.reload();
  await sees(page.locator('.transcript'), 'Shorter');
});
