// An alias is set, moved, rolled back, deleted and brought back. The server's pages hold three rows.
import assert from 'node:assert/strict';
import { audit } from './audit.js';
import { confirm, cue, facts, follow, press, scenario, sees } from './scenario.js';
import { answer, rowOf, titled } from './steps.js';

await scenario(async (open) => {
  const page = await open(`/#key=${facts.adminKey}&page=/aliases`);
  const pointsAt = (slug) => sees(page.locator('.heading'), new RegExp(`Points at .*${slug}`));
  await sees(page, 'No aliases yet');
  await press(page, 'Set an alias');
  await answer(page, 'Set an alias', { Alias: 'production', Submission: 'alder_v1' });
  await sees(rowOf(page, 'production'), 'alder_v1');
  await audit(page);

  await follow(page, 'production');
  await press(page, 'Move');
  await answer(page, 'Move', { Submission: 'birch_v1', Note: facts.markup });
  await pointsAt('birch_v1');
  await sees(rowOf(page, 'was alder'), facts.markup);
  assert.equal(await page.locator('#planted').count(), 0);

  // A page that is out of date must not undo a move that its user has not seen.
  await cue('move it to cedar');
  await press(page, 'Roll back');
  await press(page.getByRole('dialog'), 'Roll back');
  await sees(page.getByRole('dialog'), 'does not point at birch_v1');
  await page.reload();
  await pointsAt('cedar_v1');
  await confirm(page, 'Roll back');
  await pointsAt('birch_v1');
  await sees(page, 'Rolled back');
  await audit(page);
  await follow(page, 'Next');
  await sees(page, 'Page 2: 1 change');

  await confirm(page, 'Delete');
  await sees(page, 'It is deleted');
  await page.goto('/#/aliases');
  await press(page, 'Find a deleted alias');
  await answer(page, 'Find', { Alias: 'production' });
  await confirm(page, 'Bring back');
  await pointsAt('birch_v1');
  await page.goto('/#/aliases/never');
  await titled(page, 'No such alias');

  await page.goto(`/#key=${facts.developerKey}&page=/aliases`);
  await sees(rowOf(page, 'production'), 'birch_v1');
  assert.equal(await page.getByRole('main').getByRole('button').count(), 0);
});
