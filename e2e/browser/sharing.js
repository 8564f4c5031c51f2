// The sharing box holds for the whole conversation, whenever it is unticked.
import { cue, facts, press, say, scenario, sees } from './scenario.js';

await scenario(async (open) => {
  const page = await open(`/#key=${facts.frontendKey}&page=/vote`);
  const box = page.getByLabel(/developers read this conversation/);
  const voteIsAnswered = () => page.waitForResponse((response) => response.request().postData()?.includes('battleVote'));

  await box.check();
  await say(page, 'A secret');
  await sees(page.locator('.ballot'), 'cut at the token limit');
  await box.uncheck();
  await press(page, 'Tie');
  await sees(page, 'A tie between');
  await cue('none is shared');

  await box.check();
  await say(page, 'Another');
  await Promise.all([voteIsAnswered(), press(page, 'Tie')]);
  await page.locator('.verdict').nth(1).waitFor();
  await cue('one is shared');

  await page.route('**/graphql', (route) => route.abort('connectionrefused'), { times: 1 });
  await box.uncheck();
  await sees(page, 'still shared');
  await Promise.all([voteIsAnswered(), press(page, 'Try again')]);
  await cue('none is shared');

  // The vote arrives and its answer does not. Then the conversation is left during an outage.
  await box.check();
  await say(page, 'A third');
  await page.locator('.ballot').waitFor();
  await page.route('**/graphql', async (route) => {
    if (route.request().postData().includes('battleVote')) await route.fetch();
    await route.abort('connectionrefused');
  });
  await press(page, 'Tie');
  await sees(page, 'cannot be reached');
  await cue('one is shared');
  await box.uncheck();
  await sees(page, 'still shared');
  const fails = (operation) => page.waitForEvent('requestfailed', (request) => request.postData().includes(operation));
  await Promise.all([fails('query Stored'), fails('battleSkip'), press(page, 'New conversation')]);
  await page.unrouteAll({ behavior: 'wait' });
  await Promise.all([voteIsAnswered(), page.reload()]);
  await cue('none is shared');
});
