// The chat page's buttons: dislike, ask again, like, edit and go on. Then an erasure, and a chat that is not recorded.
import assert from 'node:assert/strict';
import { cue, facts, follow, press, say, scenario, sees } from './scenario.js';

await scenario(async (open) => {
  const page = await open(`/#key=${facts.key}&page=/chat/${facts.slug}`);
  const last = page.locator('.transcript .message.bot').last();
  const shows = (name, pressed, within = last) => within.getByRole('button', { name, exact: true, pressed }).waitFor();

  await say(page, 'Hello');
  await press(last, 'Dislike');
  await shows('Dislike', true);
  await press(page, 'Another reply');
  await sees(last, 'Meow 2');

  await page.route('**/graphql', (route) => route.abort('connectionrefused'), { times: 1 });
  await press(last, 'Like');
  await sees(last, 'cannot be reached');
  await shows('Like', false);
  await press(last, 'Like');
  await shows('Like', true);

  await press(last, 'Edit');
  await page.getByLabel('A better reply').fill('');
  await press(last, 'Save');
  await sees(last, 'has no text');
  await page.getByLabel('A better reply').fill('<b>Purr</b>');
  await press(last, 'Save');
  await sees(last, 'Edited by you');
  assert.equal(await last.locator('.text').textContent(), '<b>Purr</b>');

  await page.reload();
  await shows('Like', true);
  await say(page, 'And then?');
  await sees(last, 'Meow 3');
  await press(last, 'Like');
  await shows('Like', true);
  await page.keyboard.press('Enter');
  await shows('Like', false);
  await cue('three replies are stored');

  await follow(last, 'felix');
  await sees(page, 'Shares of 3 recorded replies');
  await page.goBack();

  await cue('erase');
  await say(page, 'Still there?');
  await sees(last, 'Meow 4');

  await page.getByLabel(/Record the next replies/).uncheck();
  await page.reload();
  await say(page, 'Off the record');
  await sees(last, 'Meow 5');
  assert.equal(await last.getByRole('button').count(), 0);
  await cue('one reply is stored');
});
