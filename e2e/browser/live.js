// The list and a submission's page follow what others do, and the list finds a submission by any of its names.
import { cue, facts, scenario, sees } from './scenario.js';

await scenario(async (open) => {
  const list = await open('/#/submissions');
  await sees(list, /^Live$/);
  await sees(list, /^1 submission/);
  const page = await open(`/#key=${facts.key}&page=/submissions/${facts.slug}`);
  await sees(page, /^Live$/);
  const isPrivate = page.locator('.heading [data-status=PRIVATE]');
  await isPrivate.waitFor();

  await cue('publish');
  await isPrivate.waitFor({ state: 'detached' });
  await sees(list, /^2 submissions/);
  const stranger = await open(`/#/submissions/${facts.slug}`);
  await sees(stranger, /^Live$/);
  await cue('set an alias');
  for (const watcher of [page, stranger]) await sees(watcher, /^production$/);
  await cue('profile');
  await sees(stranger, 'Latency under load');
  await cue('deactivate the other');
  await list.locator('td [data-status=INACTIVE]').waitFor();

  for (const search of ['SmolLM2-135M-Instruct', '135m', 'pocket', 'smollm2 135m']) {
    await list.getByLabel('Search').fill('nothing like it');
    await sees(list, 'Nothing matches');
    await list.getByLabel('Search').fill(search);
    await sees(list, /^1 submission/);
    await sees(list.locator('.name'), facts.slug);
  }
});
