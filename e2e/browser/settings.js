// A model's own template is edited and kept through a resubmit, and an endpoint gets a new key and other settings.
import assert from 'node:assert/strict';
import { facts, follow, hasStatus, press, scenario, sees } from './scenario.js';

await scenario(async (open) => {
  const page = await open(`/#key=${facts.adminKey}&page=/submit`);
  const field = (label) => page.getByLabel(label, { exact: true }).filter({ visible: true });
  const deployed = async (slug) => {
    await page.waitForURL(`**/${slug}`);
    await hasStatus(page, 'DEPLOYED');
  };

  await field('Repo').fill('acme/tiny');
  await field('Max output tokens').fill('4');
  await field('Repetition penalty').fill('1,2');
  await field('A cut reply').selectOption('Stays as it is');
  await page.getByText('Prompt format').click();
  await field('Preset').selectOption('The model’s own template');
  await field('Edit the templates').check();
  assert.match(await field('User message').inputValue(), /<\|im_start\|>user/);
  await field('Old messages are').selectOption('Dropped whole');
  await press(page, 'Submit');
  await deployed('acme-tiny_v1');
  await sees(page, 'From the model’s own chat template');
  await follow(page, 'Resubmit');
  await press(page, 'Resubmit');
  await deployed('acme-tiny_v2');

  await page.goto(`/#/submissions/${facts.endpoint}`);
  await press(page, 'Change the key or address');
  await field('Its key').fill('sk-new');
  await press(page.getByRole('dialog'), 'Change the key or address');
  await page.getByRole('dialog').waitFor({ state: 'detached' });
  await follow(page, 'Resubmit');
  await field('Temperature').fill('0.5');
  await field('In the arena').selectOption('Unlisted');
  await press(page, 'Check');
  assert.match(await field('The sample messages').textContent(), /Good morning!/);
  await sees(page.getByRole('definition'), 'Unlisted');
  await press(page, 'Resubmit');
  await deployed('hosted_v2');
  await follow(page, 'Resubmit');
  assert.equal(await field('In the arena').inputValue(), 'true');
});
