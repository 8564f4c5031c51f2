// Forms and dialogs keep what was typed, use all that they ask for, and show every failure.
import assert from 'node:assert/strict';
import { cue, facts, follow, hasStatus, intercept, press, scenario, sees } from './scenario.js';

await scenario(async (open) => {
  const page = await open(`/#key=${facts.adminKey}&page=/submit`);
  const field = (label) => page.getByLabel(label, { exact: true }).filter({ visible: true });
  const faultOf = (label) => field(label).locator('+ .fault');
  const dialog = page.getByRole('dialog');
  const holds = async (label, text) => page.waitForFunction(([control, wanted]) => control.value.includes(wanted), [await field(label).elementHandle(), text]);

  await page.getByText('Prompt format').click();
  await field('Edit the templates').check();
  await sees(page, 'Fill in its repo first');
  await field('Top K').fill('many');
  await field('Temperature').fill('9');
  await field('Repo').fill('acme/tiny');
  await field('Repo').blur();
  await holds('User message', '<|im_start|>user');
  assert.equal(await field('Preset').inputValue(), 'MODEL');

  await field('User message').fill('');
  await page.keyboard.insertText('### Guest\n{message}\n');
  await field('Preset').selectOption('Vicuna');
  await sees(page, 'stay as you typed them');
  assert.doesNotMatch(await field('Bot message').inputValue(), /im_start/);
  await press(page, 'Check');
  await sees(faultOf('Top K'), 'not a whole number');
  await sees(faultOf('Temperature'), '0 to 5');
  await field('Top K').fill('');
  await field('Temperature').fill('');
  await press(page, 'Check');
  assert.match(await field('The sample prompt').textContent(), /### Guest\nGood morning!\n/);
  await press(page, 'Discard my changes');
  assert.doesNotMatch(await field('User message').inputValue(), /Guest/);

  await follow(page, 'Endpoint');
  for (const [label, text] of Object.entries({ Name: '日本語', 'Base address': 'nowhere', Model: 'stand-in', 'Its key': 'sk-wrong' })) await field(label).fill(text);
  await page.getByText('Sampling').click();
  await field('Top P').fill('half');
  await press(page, 'Submit');
  await sees(faultOf('Top P'), 'not a number');
  await sees(faultOf('Base address'), /\w/);
  await field('Base address').fill(facts.endpointURL);
  await press(page, 'Submit');
  await faultOf('Base address').waitFor({ state: 'hidden' });
  await sees(faultOf('Top P'), 'not a number');
  await cue('no endpoint is stored');
  await field('Top P').fill('');
  await press(page, 'Submit');
  await hasStatus(page, 'FAILED');
  assert.match(page.url(), /model_\d+_v1$/);
  await sees(page.locator('.headlines'), 'It never answered');
  assert.doesNotMatch(await page.locator('.headlines').textContent(), /0\.0 ms/);

  await press(page, 'Retry');
  await field('Its key').fill('sk-wrong-too');
  const { route } = await intercept(page, 'endpointUpdate');
  await press(dialog, 'Retry');
  await route;
  await page.keyboard.press('Escape');
  await dialog.waitFor({ state: 'detached' });
  await (await route).continue();
  await sees(dialog, 'Nothing was changed');
  await field('Its key').fill('sk-right');
  await press(dialog, 'Retry');
  await hasStatus(page, 'DEPLOYED');

  // This submit was canceled before its checks had ended.
  await page.goto(`/#key=${facts.key}&page=/submissions/${facts.canceled}`);
  await follow(page, 'Resubmit');
  await field('Max output tokens').fill('4');
  await press(page, 'Resubmit');
  await page.waitForURL('**/acme-tiny_v2');
  await hasStatus(page, 'DEPLOYED');
});
