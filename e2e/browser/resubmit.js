// What the Resubmit form and its dry run show is what is stored, also where a field is emptied or left alone.
import assert from 'node:assert/strict';
import { facts, hasStatus, press, say, follow, scenario, sees } from './scenario.js';

await scenario(async (open) => {
  const page = await open(`/#key=${facts.key}&page=/submissions/${facts.slug}/resubmit`);
  const field = (label) => page.getByLabel(label, { exact: true });
  const fact = (name) => page.locator('.facts dt', { hasText: name }).locator('+ dd').first().textContent();
  for (const group of ['Names and visibility', 'Weights and access', 'Prompt format', 'Reward model']) await page.locator('summary', { hasText: group }).click();

  // The origin's repo is private, and the form does not hold its token.
  await press(page, 'Check');
  await sees(page, 'The checks have passed');
  assert.equal(await fact('Ranked by'), 'acme/mood, to minimize negative');

  await field('Repo').fill('acme/tiny');
  assert.equal(await field('Visibility').inputValue(), 'true');
  await field('Top K').fill('');
  await field('Stopping words').fill('');
  await field('Model group').fill('');
  await field('Quantization').selectOption('By size');
  await field('Edit the templates').first().uncheck();
  await field('Reward repo').fill('acme/guard');
  await press(page, 'Check');
  await sees(page, 'That is a guess among its labels');
  assert.equal(await fact('Visibility'), 'Private');
  assert.equal(await fact('Ranked by'), 'acme/guard, to minimize toxic');
  assert.match(await fact('Built'), /Q8_0/);
  assert.doesNotMatch(await field('The sample prompt').textContent(), /Guest/);
  await field('Reward label').fill('threat');
  await press(page, 'Resubmit');
  await hasStatus(page, 'DEPLOYED');

  await follow(page.getByRole('main'), 'Chat');
  await say(page, 'Hello there');
  await page.getByText('What the reward model read').click();
  assert.equal((await field('The reward model’s input').textContent()).trim(), await page.locator('.chosen .text').textContent());

  // Public is not carried over to what may be a private repo, and a report on an earlier state of the form is not shown.
  await page.goto(`/#/submissions/${facts.shown}/resubmit`);
  await page.locator('summary', { hasText: 'Names and visibility' }).click();
  assert.equal(await field('Visibility').inputValue(), '');
  await page.route('**/graphql', async (route) => {
    await field('Visibility').selectOption('Private');
    await route.continue();
  }, { times: 1 });
  await press(page, 'Check');
  await page.locator('form[aria-busy]').waitFor({ state: 'detached' });
  assert.equal(await page.getByText('The checks have passed').count(), 0);

  await page.goto(`/#key=${facts.adminKey}&page=/submissions/acme-tiny_v1`);
  await press(page, 'Set an alias');
  await page.getByRole('dialog').getByLabel('Alias').fill('default');
  await press(page.getByRole('dialog'), 'Set an alias');
  await sees(page, 'tiltyard publish acme-tiny_v1');
});
