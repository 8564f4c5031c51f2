// A comparison of three, judged blind by keyboard, and then read with its replies side by side.
import assert from 'node:assert/strict';
import { audit } from './audit.js';
import { confirm, cue, facts, follow, hasStatus, press, scenario, sees } from './scenario.js';
import { choose, fillIn, strongerSeat, titled } from './steps.js';

const CONVERSATIONS = ['maths', 'maths', 'tales', 'tales'].map((category, i) => JSON.stringify({
  category,
  messages: [
    { role: 'system', content: 'A patient teacher.' }, { role: 'user', content: 'Hello' }, { role: 'assistant', content: 'Welcome.' },
    { role: 'user', content: `Question ${i} ${facts.markup}` },
  ],
})).join('\n');

await scenario(async (open) => {
  const page = await open(`/#key=${facts.adminKey}&page=/comparisons`);
  let votesSent = 0;
  page.on('request', (request) => (votesSent += Number(Boolean(request.postData()?.includes('comparisonVote')))));
  const attach = (buffer) => page.getByLabel('Conversations').setInputFiles({ name: 'mine.jsonl', mimeType: 'text/plain', buffer });
  await sees(page, 'No comparisons yet');

  await follow(page, 'Compare submissions');
  await fillIn(page, { Contestants: 'alder_v1, birch_v1' });
  await choose(page, 'Add a submission', 'cedar (cedar_v1)');
  await attach(Buffer.from([0xc3, 0x28]));
  await press(page, 'Start');
  await sees(page, 'cannot be read as text');
  await audit(page);
  await attach(Buffer.from(`\ufeff${CONVERSATIONS}`, 'utf16le'));
  await press(page, 'Start');
  await hasStatus(page, 'YOUR_TURN');

  await follow(page, 'Judge');
  await strongerSeat(page);
  assert.doesNotMatch(await page.innerText('main'), /alder|birch|cedar/);
  await sees(page.locator('.pair'), facts.markup);
  await audit(page);

  // The page has no field of its own, but a key that is typed into any must stay there.
  for (const tag of ['input', 'textarea', 'select']) {
    await page.evaluate((name) => document.querySelector('main').appendChild(document.createElement(name)).focus(), tag);
    for (const key of ['1', '2', '3', '4', 'ArrowLeft', 'ArrowRight']) await page.keyboard.press(key);
    await page.evaluate(() => document.activeElement.remove());
  }
  for (const key of ['5', 'Control+1', 'Enter']) await page.keyboard.press(key);

  // Nor does a key vote on replies that are below the screen.
  await page.setViewportSize({ width: 1280, height: 300 });
  await page.evaluate(() => scrollTo(0, 0));
  await page.keyboard.press('1');
  await page.waitForFunction(() => scrollY > 0);
  await page.setViewportSize({ width: 1280, height: 900 });

  await follow(page, 'Comparisons');
  await follow(page, 'Compare submissions');
  await page.getByLabel('Use only the first').pressSequentially('12');
  await page.getByRole('heading').first().click();
  await page.keyboard.press('1');
  assert.equal(votesSent, 0);
  await page.goBack();
  await follow(page, 'alder_v1 against 2 others');
  await follow(page, 'Judge');

  // The vote is stored and its answer is lost. The other choice then finds it there.
  const seat = await strongerSeat(page);
  await page.route('**/graphql', (route) => route.fetch().then(() => route.abort('connectionreset')), { times: 1 });
  await page.keyboard.press(seat);
  await sees(page.locator('.choices'), 'cannot be reached');
  await press(page, 'Tie');
  await sees(page, 'had a vote already');
  await sees(page, '1 of 12 judged');

  // A key that is held down votes once.
  const held = await strongerSeat(page);
  await page.keyboard.down(held);
  await sees(page, '2 of 12 judged');
  await strongerSeat(page);
  await page.keyboard.down(held);
  await page.keyboard.up(held);
  assert.equal(await page.getByRole('button', { name: 'Tie' }).isEnabled(), true);

  for (let next; (next = await strongerSeat(page)); ) await page.keyboard.press({ 1: 'ArrowLeft', 2: '2' }[next]);
  await sees(page, 'Every match is judged');
  assert.equal(votesSent, 13);
  await cue('the stronger has won each match');

  await follow(page, 'See the results');
  await hasStatus(page, 'JUDGED');
  assert.deepEqual(await page.getByRole('group', { name: 'Standings' }).getByRole('link').allTextContents(), ['alder', 'birch', 'cedar']);
  await sees(page.getByRole('group', { name: 'Matches won by category' }), 'tales');
  await audit(page);

  await follow(page, 'Read the replies');
  await sees(page, 'Page 1: 10 results');
  await follow(page, 'Next');
  await sees(page, 'Page 2: 2 results');
  await audit(page);
  await choose(page, 'Lost by', 'birch_v1');
  await sees(page, /^4 results/);
  assert.deepEqual(await page.getByRole('heading', { level: 2 }).allTextContents(), Array(4).fill('alder_v1 won'));
  await sees(page.locator('.pair > div', { hasText: 'Chosen' }), 'strength is 3');
  await sees(page.locator('.message'), facts.markup);
  assert.equal(await page.locator('#planted').count(), 0);

  await follow(page, 'Comparisons');
  await sees(page, '12 of 12');
  await audit(page);
  await follow(page, 'alder_v1 against 2 others');
  await hasStatus(page, 'JUDGED');
  const address = page.url();
  await confirm(page, 'Delete');
  await sees(page, 'No comparisons yet');
  await page.goto(address);
  await titled(page, 'No such comparison');
});
