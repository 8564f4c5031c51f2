import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import * as sse from 'graphql-sse';
import * as ws from 'graphql-ws';
import { CHAT_INPUT, CHAT_STREAM, DEVELOPER_KEY, ORIGIN, RUN, RUN_EVENTS, SLUG, URL } from './server.js';
import { all, bearer, fetchFrom, socketFrom, voterToken } from './server.js';

const clients = {
  'graphql-ws': (key, origin = ORIGIN) =>
    ws.createClient({ url: URL.replace('http', 'ws'), webSocketImpl: socketFrom(origin), connectionParams: bearer(key), retryAttempts: 0 }),
  'graphql-sse': (key, origin = ORIGIN) => sse.createClient({ url: URL, fetchFn: fetchFrom(origin), headers: bearer(key), retryAttempts: 0 }),
};

for (const [name, connect] of Object.entries(clients)) {
  describe(name, () => {
    const viewer = { query: '{ viewer { uid } }' };

    test('runs a query with a key', async () => {
      assert.deepEqual(await all(connect(DEVELOPER_KEY).iterate(viewer)), [{ data: { viewer: { uid: 'dev' } } }]);
    });

    test('follows a run to its end, and again from a cursor', async () => {
      const client = connect(DEVELOPER_KEY);
      const events = (after) => all(client.iterate({ query: RUN_EVENTS, variables: { run: RUN, after } }));
      const whole = await events();
      assert.deepEqual([whole[0].data.runEvents.kind, whole.at(-1).data.runEvents.kind], ['RUN_STARTED', 'RUN_FINISHED']);
      assert.deepEqual(await events(whole[2].data.runEvents.cursor), whole.slice(3));
    });

    test("streams a reply with a voter's token", async () => {
      const results = await all(connect(await voterToken()).iterate({ query: CHAT_STREAM, variables: { input: CHAT_INPUT } }));
      const events = results.map(({ data }) => data.chatStream);
      assert.ok(events.length > 1);
      assert.equal(events.map(({ text }) => text).join(''), events.at(-1).reply.text);
    });

    test('gets the code of a refusal', async () => {
      const [{ errors }] = await all(connect(await voterToken()).iterate({ query: RUN_EVENTS, variables: { run: RUN } }));
      assert.equal(errors[0].extensions.code, 'FORBIDDEN');
    });

    test('is refused with a wrong key, or from another origin', async () => {
      await assert.rejects(all(connect('wrong').iterate(viewer)), (e) => e.code === 4403 || e.response.status === 401);
      await assert.rejects(all(connect(DEVELOPER_KEY, 'https://other.example').iterate(viewer)), (e) => /403|CORS/.test(e.message));
    });
  });
}

test('graphql-ws comes back by itself when a token expires', async () => {
  let connections = 0;
  const client = ws.createClient({
    url: URL.replace('http', 'ws'),
    webSocketImpl: socketFrom(ORIGIN),
    connectionParams: async () => bearer(await voterToken(++connections === 1 ? 3 : 60)),
    retryWait: async () => {},
  });
  const statuses = client.iterate({ query: `subscription { submissionStatus(slug: "${SLUG}") { status } }` });
  for (const expected of [1, 2]) {
    assert.equal((await statuses.next()).value.data.submissionStatus.status, 'DEPLOYED');
    assert.equal(connections, expected);
  }
  await statuses.return();
});
