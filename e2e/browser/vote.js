// A visitor without a key votes through a conversation, while another page watches the board.
import assert from 'node:assert/strict';
import { cue, facts, follow, press, say, scenario, sees } from './scenario.js';

/** Waits for a ballot, which must name nobody, and returns its two replies. */
async function replies(page) {
  const ballot = page.locator('.ballot');
  await ballot.waitFor();
  assert.doesNotMatch(await ballot.innerHTML(), /felix|rover/i);
  return ballot.locator('.text').allTextContents();
}

await scenario(async (open) => {
  const board = await open('/');
  const page = await open('/#/vote');
  await sees(page, 'Nothing to vote on yet');
  await cue('enter two models');
  await page.reload();

  await say(page, 'Who is there?');
  let two = await replies(page);
  assert.deepEqual(two.toSorted(), ['Meow, 0', 'Woof, 0']);
  assert.doesNotMatch(await page.content() + await page.evaluate(() => JSON.stringify(sessionStorage)), /felix|rover/i);
  await page.keyboard.press('Escape');
  await page.keyboard.press(two[0] === 'Meow, 0' ? '1' : '2');
  await sees(page, 'You chose Felix over Rover.');

  // One address may bring one visitor, whose renewals did not count.
  const second = await open('/#/vote');
  await say(second, 'Me too');
  await sees(second.getByRole('alert'), /^Too much has come from your network in a short time. Try again in \d+ minutes.$/);

  await sees(board, '2 submissions');
  assert.deepEqual(await board.locator('.name a').allTextContents(), ['Felix', 'Rover']);
  const [winner, loser] = await board.locator('.interval').evaluateAll((bars) => bars.map((bar) => parseFloat(bar.style.getPropertyValue('--value'))));
  assert.ok(winner > loser);
  await follow(board, 'Felix');
  await sees(board, '1 won, 0 tied, 0 lost');
  await sees(board, 'one voter’s taste');

  // The focus is back in the box, where a digit is text. The ballot lasts through a reload.
  await page.keyboard.type('1 more');
  await page.keyboard.press('Enter');
  two = await replies(page);
  assert.deepEqual(two.toSorted(), ['Meow, 1', 'Woof, 1']);
  await page.reload();
  assert.deepEqual(await replies(page), two);

  // A vote that did not arrive can be cast again.
  const key = two[0] === 'Meow, 1' ? 'ArrowLeft' : 'ArrowRight';
  await cue('stop');
  await page.keyboard.press(key);
  await sees(page, 'The server cannot be reached');
  await cue('start');
  await page.keyboard.press(key);
  await sees(page.locator('.message.bot'), 'Meow, 1');
  await sees(board, '2 won, 0 tied, 0 lost');
  await board.getByRole('img', { name: /after 2 battles/ }).waitFor();

  await say(page, 'And now?');
  await replies(page);
  await page.keyboard.press('Escape');
  await Promise.all([page.waitForRequest((request) => request.postData()?.includes('battleCreate')), page.keyboard.press('5')]);
  await replies(page);
  await page.keyboard.press('4');
  await sees(page, 'You turned down both');
  await page.keyboard.press('Enter');
  assert.deepEqual((await replies(page)).toSorted(), ['Meow, 2', 'Woof, 2']);
  await page.keyboard.press('3');
  await sees(page, 'A tie between');
  assert.equal(await page.locator('.message').count(), 6);

  await page.goto(`/#key=${facts.frontendKey}&page=/vote`);
  await page.getByRole('button', { name: 'Sign out' }).waitFor();
  await say(page, 'Hello');
  await press(page, 'Tie');
  await sees(board, '2 won, 3 tied, 0 lost');

  await follow(board, 'Leaderboard');
  await board.getByLabel('Search').fill('rov');
  await sees(board, '1 submission');
  await board.getByLabel('Ratings').selectOption('adjusted');
  await sees(board, 'points for the first seat');
  await board.getByLabel('Show').selectOption('Blends');
  await sees(board, 'Nothing matches');
});
