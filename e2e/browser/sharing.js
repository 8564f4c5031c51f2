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
});
