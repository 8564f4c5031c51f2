// A visitor's votes are the ones that were meant, whatever is typed ahead, lost, or off the screen.
import assert from 'node:assert/strict';
import { PHONE, cue, facts, follow, intercept, onScreen, press, say, scenario, sees } from './scenario.js';

const ballotOf = (page) => page.locator('.ballot');
const turns = (page, count) => page.locator('.verdict').nth(count - 1).waitFor();

/** Has the server store the next vote, whose answer then never arrives. */
async function voteUnheard(page, name) {
  const { route } = await intercept(page, 'battleVote');
  await press(page, name);
  await (await route).fetch();
  await (await route).abort('connectionreset');
  await sees(page.getByRole('alert'), 'cannot be reached');
}

async function typingAhead(page) {
  await say(page, 'Hello');
  await ballotOf(page).waitFor();
  await page.keyboard.type('1 or 2');
  await page.keyboard.press('ArrowLeft');
  await page.keyboard.press('Enter');
  assert.equal(await page.getByLabel('Message').inputValue(), '1 or 2');
  await page.keyboard.press('Escape');
  await page.keyboard.press('3');
  await sees(page, 'A tie between');
  assert.equal(await page.getByLabel('Message').inputValue(), '1 or 2');
}

async function lostAnswers(page) {
  await say(page, 'Again');
  const first = await ballotOf(page).locator('.text').first().textContent();
  await voteUnheard(page, 'A is better');
  await press(page, 'B is better');
  await sees(page, 'Your earlier choice had already arrived');
  assert.equal(await page.locator('.message.bot .text').last().textContent(), first);

  await say(page, 'Once more');
  await voteUnheard(page, 'Tie');
  await page.reload();
  await turns(page, 3);
  await cue('three votes are stored');
}

async function hangingRequests(page) {
  const opening = await intercept(page, 'battleCreate');
  await say(page, 'Slowly');
  await opening.route;
  await press(page, 'Stop');
  await press(page, 'Get two new replies');

  await page.clock.install();
  const late = await intercept(page, 'battleVote');
  await press(page, 'A is better');
  await late.route;
  await page.clock.fastForward(11_000);
  await sees(page.getByRole('alert'), 'did not answer in time');
  const hanging = await intercept(page, 'battleVote');
  await press(page, 'A is better');
  await hanging.route;
  await press(page, 'Tie');
  await turns(page, 4);
}

async function signingIn(page) {
  await say(page, 'Who am I?');
  await ballotOf(page).waitFor();
  await page.getByLabel('Message').fill('A draft');
  const other = await page.context().newPage();
  await other.goto('/#/submissions');
  await follow(other, 'Sign in');
  await other.getByLabel('API key').fill(facts.key);
  await other.getByLabel('Stay signed in').check();
  await press(other, 'Sign in');
  await other.getByRole('heading', { name: 'Submissions' }).waitFor();

  await page.getByRole('button', { name: 'Sign out' }).waitFor();
  await press(page, 'Tie');
  await turns(page, 5);
  assert.equal(await page.getByLabel('Message').inputValue(), 'A draft');
  await press(other, 'Sign out');
  await sees(page, 'Say something to');
}

async function onAPhone(page) {
  await say(page, 'Hello');
  await press(page, 'Tie');
  await turns(page, 1);
  await say(page, 'Go on');
  await ballotOf(page).waitFor();
  await page.reload();
  await onScreen(ballotOf(page));

  // A key only brings back a ballot that is out of sight.
  await page.evaluate(() => scrollTo(0, 0));
  await page.keyboard.press('1');
  await onScreen(ballotOf(page));

  const { route } = await intercept(page, 'battleVote');
  await press(page, 'Both are bad');
  assert.match((await route).request().postData(), /BOTH_BAD/);
  await (await route).abort('connectionrefused');
  await onScreen(page.getByRole('alert'));
}

async function plainWords(page) {
  const other = await page.context().newPage();
  await other.goto('/#/vote');
  await say(other, 'A second battle');
  await sees(other.getByRole('alert'), /^Too many replies are waiting for your vote[^(]*$/);

  // As after a long pause, the browser now counts as another voter.
  await page.evaluate(() => localStorage.clear());
  await press(page, 'Tie');
  await sees(page, 'Those two replies can no longer be voted on.');
  await cue('deactivate one');
  await press(page, 'Get two new replies');
  await sees(page.getByRole('alert'), /^This is not available right now. Try again in a moment.$/);
  await page.reload();
  await sees(page, 'Come back later');
}

await scenario(async (open) => {
  const page = await open('/#/vote');
  for (const steps of [typingAhead, lostAnswers, hangingRequests, signingIn]) await steps(page);
  const phone = await open('/#/vote', PHONE);
  await onAPhone(phone);
  await plainWords(phone);
});
