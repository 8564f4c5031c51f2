import assert from 'node:assert/strict';
import { test } from 'node:test';
import OpenAI from 'openai';
import { DEVELOPER_KEY, FAILING, ORIGIN, SLUG, TILTYARD_URL, all, fetchFrom, voterToken } from './server.js';

const connect = (apiKey, options) => new OpenAI({ baseURL: `${TILTYARD_URL}/v1`, apiKey, maxRetries: 0, ...options });
const client = connect(DEVELOPER_KEY);
const messages = [
  { role: 'system', content: 'You keep an inn.' },
  { role: 'user', content: 'hello' },
];
const request = { model: 'default', messages, seed: 7 };

test('models are listed by slug and alias', async () => {
  assert.deepEqual((await all(client.models.list())).map(({ id }) => id), [SLUG, 'default', FAILING]);
  const { id, object, owned_by: owner } = await client.models.retrieve(SLUG);
  assert.deepEqual([id, object, owner], [SLUG, 'model', 'dev']);
});

test('a slug, its alias and a stream give the same seeded reply', async () => {
  const whole = await client.chat.completions.create(request);
  const [{ message, finish_reason: reason }] = whole.choices;
  assert.ok(message.content && whole.usage.prompt_tokens > 0 && whole._request_id);
  assert.deepEqual((await client.chat.completions.create({ ...request, model: SLUG })).choices, whole.choices);

  const stream = client.chat.completions.stream({ ...request, stream_options: { include_usage: true } });
  const { choices, usage } = await stream.finalChatCompletion();
  assert.deepEqual([choices[0].message.role, choices[0].message.content, choices[0].finish_reason], ['assistant', message.content, reason]);
  assert.deepEqual(usage, whole.usage);
});

test("a page of another site can stream with a voter's token", async () => {
  const page = connect(await voterToken(), { fetch: fetchFrom(ORIGIN) });
  const chunks = await all(await page.chat.completions.create({ ...request, stream: true }));
  assert.ok(chunks.map(({ choices }) => choices[0].delta.content ?? '').join(''));
});

test('a stored completion can be retried in a stream, and liked', async () => {
  const page = connect(await voterToken(), { fetch: fetchFrom(ORIGIN) });
  const first = await page.chat.completions.create({ ...request, store: true });
  const second = await page.chat.completions.stream({ ...request, store: true, metadata: { retries: first.id } }).finalChatCompletion();
  const { id, liked } = await page.post(`/chat/completions/${second.id}/feedback`, { body: { signal: 'like' } });
  assert.deepEqual([id, liked], [second.id, true]);
});

test('max_completion_tokens ends the reply', async () => {
  const { choices, usage } = await client.chat.completions.create({ ...request, max_completion_tokens: 2 });
  assert.deepEqual([choices[0].finish_reason, usage.completion_tokens], ['length', 2]);
});

test("refusals are the client's own error types", async () => {
  await assert.rejects(connect('wrong').models.list(), OpenAI.AuthenticationError);
  await assert.rejects(client.embeddings.create({ model: SLUG, input: 'hello' }), OpenAI.NotFoundError);
  await assert.rejects(client.chat.completions.create({ ...request, n: 2 }), { status: 400, param: 'n' });
  for (const stream of [false, true]) {
    await assert.rejects(client.chat.completions.create({ ...request, model: 'nobody', stream }), { status: 404, code: 'model_not_found' });
  }
});

test('a failure in mid-stream is thrown, not taken for the end', async () => {
  const stream = await client.chat.completions.create({ model: FAILING, messages: [{ role: 'user', content: 'fail' }], stream: true });
  await assert.rejects(all(stream), OpenAI.APIError);
});
