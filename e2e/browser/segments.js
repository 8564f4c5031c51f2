// From a submission's weakest segment to the battles that it lost there.
import assert from 'node:assert/strict';
import { audit } from './audit.js';
import { facts, follow, scenario, sees } from './scenario.js';
import { choose, fillIn, rowOf, titled } from './steps.js';

await scenario(async (open) => {
  const page = await open(`/#key=${facts.adminKey}&page=/submissions/alder_v1`);
  await sees(rowOf(page, 'lang:es'), '0.0%');
  await audit(page);
  await follow(page, 'All segments');
  await sees(page, '3 segments');
  await audit(page);
  await fillIn(page, { 'Tag begins with': 'lang:' });
  await sees(page, '2 segments');
  assert.deepEqual(await page.locator('td:first-child').allTextContents(), ['lang:es', 'lang:en']);
  await choose(page, 'Battles', '10 or more');
  await sees(page, '1 segment');

  await follow(page, 'Lost in lang:es');
  await sees(page, 'Page 1: 10 battles');
  for (const title of await page.locator('.pair > :first-child .sender').allTextContents()) assert.match(title, /^alder \(alder_v1\) · seat [AB]$/);
  assert.equal(await page.locator('.pair > :last-child').getByText('Chosen').count(), 10);
  await sees(page.locator('.message'), facts.markup);
  assert.equal(await page.locator('#planted').count(), 0);
  await follow(page, 'Next');
  await sees(page, 'Page 2: 1 battle');
  await page.reload();
  await sees(page, 'Page 2: 1 battle');
  await audit(page);

  await choose(page, 'Outcome', 'Won');
  await sees(page, 'No battle matches');
  await fillIn(page, { Opponent: 'nobody' });
  await sees(page.getByRole('alert'), 'nobody');

  await page.goto(`/#key=${facts.frontendKey}&page=/submissions/alder_v1/battles?outcome=WON`);
  await sees(page, '2 battles');
  await sees(page, /^Won$/);
  await page.route('**/graphql', async (route) => {
    const json = await (await route.fetch()).json();
    for (const { node } of json.data.battles.edges) Object.assign(node, { conversation: null, replyA: null, replyB: null });
    await route.fulfill({ json });
  }, { times: 1 });
  await choose(page, 'Outcome', 'Lost');
  await sees(page, 'Against birch (birch_v1). Its text has expired');
  await page.goto(`/#key=${facts.strangerKey}&page=/submissions/alder_v1/battles`);
  await sees(page, 'No battles to read');
  await page.goto('/#/submissions/nothing/segments');
  await titled(page, 'No such submission');
});
