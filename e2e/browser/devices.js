// The machine's memory, the engine in it, and the two submissions that share that.
import { audit } from './audit.js';
import { cue, facts, press, scenario, sees } from './scenario.js';
import { fillIn } from './steps.js';

await scenario(async (open) => {
  const page = await open('/#/aliases');
  await page.clock.install();
  await page.goto(`/#key=${facts.adminKey}&page=/devices`);
  const engines = page.getByRole('group', { name: /^Engines on/ });
  const deployments = page.getByRole('group', { name: 'Deployments' });
  await sees(engines, 'Held by acme-tiny_v2, acme-tiny_v1');
  await sees(deployments, 'Ready');
  await audit(page);

  // A cluster has no devices, and copies to scale. This server is none, and says so.
  await page.route('**/graphql', async (route) => {
    const json = await (await route.fetch()).json();
    if (json.data?.devices) json.data.devices = [];
    await route.fulfill({ json });
  });
  await page.clock.fastForward(5000);
  await press(deployments, 'Scale');
  await fillIn(page, { 'Least copies': '1', 'Most copies': '2' });
  await press(page.getByRole('dialog'), 'Scale');
  await sees(page.getByRole('dialog').getByRole('alert'), 'Replicas need --runtime kserve');
  await press(page, 'Back');
  await page.unrouteAll({ behavior: 'wait' });

  await cue('tear down the first');
  await page.clock.fastForward(5000);
  await sees(deployments, /^Held by acme-tiny_v2$/);

  await page.route('**/graphql', (route) => route.abort('connectionrefused'));
  await page.clock.fastForward(5000);
  await sees(page.getByRole('alert'), 'cannot be reached');
  await cue('tear down the second');
  await page.unroute('**/graphql');
  await page.clock.fastForward(5000);
  await sees(page, 'No deployments');
  await sees(page, 'No engine is loaded here');
  await page.getByRole('alert').waitFor({ state: 'detached' });
});
