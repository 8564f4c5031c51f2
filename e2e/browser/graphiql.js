// Runs each example tab as its comment says. The scenario refuses every request to another host.
import assert from 'node:assert/strict';
import { cue, facts, scenario, sees } from './scenario.js';

await scenario(async (open) => {
  const page = await open('/graphiql');
  const unvisited = new Set();

  /** GraphiQL reads its editor only after a pause. */
  const parsed = (name) => page.waitForFunction((wanted) => {
    const editor = document.querySelector('.graphiql-query-editor .CodeMirror')?.CodeMirror;
    return editor?.operationName === wanted && editor.documentAST?.loc.source.body === editor.getValue();
  }, name);

  /** Runs a tab, with one part of its text replaced. */
  async function run(name, old = '', replacement = '') {
    await page.getByRole('tab', { name }).getByRole('button', { name, exact: true }).click();
    await parsed(name);
    assert.match(await page.locator('.graphiql-query-editor .CodeMirror').evaluate(({ CodeMirror: editor }) => editor.getValue()), /^# Needs: /m);
    await page.locator('.graphiql-query-editor .CodeMirror').evaluate(
      ({ CodeMirror: editor }, edit) => editor.setValue(editor.getValue().replace(...edit)), [old, replacement],
    );
    await parsed(name);
    await page.getByRole('button', { name: /^Execute query/ }).click();
    unvisited.delete(name);
  }

  /** Waits for a response that holds the text, or for a failure, and returns the value of its field. */
  async function result(text) {
    const found = await page.waitForFunction((wanted) => {
      const shown = document.querySelector('.result-window .CodeMirror')?.CodeMirror.getValue() ?? '';
      return (shown.includes(wanted) || shown.includes('"errors"')) && JSON.parse(shown);
    }, text);
    const { data, errors } = await found.jsonValue();
    assert.equal(errors, undefined);
    const [value] = Object.values(data);
    assert.deepEqual(value.userErrors ?? [], []);
    return value;
  }

  await page.getByLabel('API key').fill(facts.adminKey);
  await page.getByText('Signed in as').waitFor();
  await page.getByRole('tab', { name: 'Leaderboard' }).waitFor();
  for (const name of await page.getByRole('tab').allInnerTexts()) unvisited.add(name.trim());

  await run('Submit');
  const { run: deploy, submission: { slug } } = await result('submissionCreate');
  await run('Watch', 'PASTE THE SLUG FROM SUBMIT', slug);
  await result('"status": "DEPLOYED"');
  await page.getByRole('tab', { name: 'Log' }).getByRole('button', { name: 'Log', exact: true }).click();
  await sees(page, 'Watch has stopped');
  await run('Log', 'PASTE THE ID OF A RUN', deploy.id);
  assert.equal((await result('RUN_FINISHED')).status, 'SUCCEEDED');
  await run('Chat', 'PASTE THE SLUG FROM SUBMIT', slug);
  const { reply } = await result('"chat"');
  assert.equal(reply.candidates.length, 4);
  await run('Feedback', 'PASTE THE ID OF A REPLY', reply.id);
  assert.equal((await result('replyFeedback')).reply.liked, true);
  await run('Battle');
  const { battle } = await result('battleCreate');
  await run('Vote', 'PASTE THE ID OF A BATTLE', battle.id);
  assert.equal((await result('battleVote')).battle.outcome, 'A');
  await run('Leaderboard');
  await result('"leaderboard"');

  await run('Leaderboard', 'query Leaderboard', 'subscription Leaderboard');
  await page.getByRole('button', { name: /^Stop query/ }).waitFor();
  await cue('vote');
  assert.equal((await result('"numBattles": 2')).totalCount, 2);

  await cue('give fifty pairs');
  await run('Train');
  assert.equal((await result('rewardTrain')).reward.slug, 'taste_v1');
  await run('Experiment', 'PASTE THE SLUG FROM SUBMIT', slug);
  assert.equal((await result('experimentCreate')).experiment.arms.length, 2);
  assert.deepEqual([...unvisited], []);
});
