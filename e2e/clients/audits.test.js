import assert from 'node:assert/strict';
import { test } from 'node:test';
import { auditServer } from 'graphql-http';
import { DEVELOPER_KEY, URL, bearer } from './server.js';

for (const [who, headers] of Object.entries({ 'without a key': {}, 'with a key': bearer(DEVELOPER_KEY) })) {
  test(`all 61 audits of graphql-http pass ${who}`, async () => {
    const fetchFn = (url, init) => fetch(url, { ...init, headers: { ...init?.headers, ...headers } });
    const results = await auditServer({ url: URL, fetchFn });
    const failures = results.filter(({ status }) => status !== 'ok').map(({ name, reason }) => `${name}: ${reason}`);
    assert.deepEqual(failures, []);
    assert.equal(results.length, 61);
  });
}
