// A frontend finds an odd voter and voids them, an admin overrules it, and a voter is erased.
import assert from 'node:assert/strict';
import { audit } from './audit.js';
import { cue, facts, press, scenario, sees } from './scenario.js';
import { answer, choose, fillIn, rowOf } from './steps.js';

await scenario(async (open) => {
  const page = await open(`/#key=${facts.frontendKey}&page=/voters`);
  async function decide(verb, voter) {
    await press(page, `${verb} ${voter}`);
    await answer(page, verb);
  }
  await sees(page, '2 voters');
  await sees(page, facts.markup);
  assert.equal(await page.locator('#planted').count(), 0);
  await choose(page, 'Show', 'Odd');
  await sees(page, '1 voter');
  await sees(rowOf(page, 'lefty'), 'One seat');

  await decide('Void', 'lefty');
  await sees(page, '20 votes left the ratings');
  await cue('two votes count');
  await decide('Restore', 'lefty');
  await sees(page, '20 votes came back');

  await page.goto(`/#key=${facts.adminKey}&page=/voters`);
  await sees(page, 'admin itself');
  await decide('Void', 'lefty');
  await sees(rowOf(page, 'lefty'), 'Voided by an admin');
  await audit(page);
  await fillIn(page, { Account: 'admin' });
  await sees(page, '1 voter');

  await page.goto(`/#key=${facts.frontendKey}&page=/voters?show=unheard-of`);
  await sees(page, '2 voters');
  assert.deepEqual(await rowOf(page, 'lefty').getByRole('button').allTextContents(), ['Erase']);
  await decide('Erase', facts.markup);
  await sees(page, 'The text of 1 battle is deleted');
  await sees(rowOf(page, 'erased_'), /^Erased$/);
});
