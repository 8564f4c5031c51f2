import assert from 'node:assert/strict';
import { createHash } from 'node:crypto';
import { test } from 'node:test';
import { ApolloClient, ApolloLink, CombinedGraphQLErrors, HttpLink, InMemoryCache, gql } from '@apollo/client';
import { PersistedQueryLink } from '@apollo/client/link/persisted-queries';
import { GraphQLWsLink } from '@apollo/client/link/subscriptions';
import { relayStylePagination } from '@apollo/client/utilities';
import { createClient } from 'graphql-ws';
import { lastValueFrom, toArray } from 'rxjs';
import { CHAT_INPUT, CHAT_STREAM, DEVELOPER_KEY, FAILING, ORIGIN, SLUG, URL, bearer, fetchFrom, socketFrom } from './server.js';

function connect(key, sent = []) {
  const fetch = (url, init) => {
    sent.push(init.method);
    return fetchFrom(ORIGIN)(url, init);
  };
  const sha256 = (text) => createHash('sha256').update(text).digest('hex');
  const socket = createClient({ url: URL.replace('http', 'ws'), webSocketImpl: socketFrom(ORIGIN), connectionParams: bearer(key) });
  return new ApolloClient({
    cache: new InMemoryCache({ typePolicies: { Query: { fields: { submissions: relayStylePagination() } } } }),
    link: ApolloLink.split(
      ({ operationType }) => operationType === 'subscription',
      new GraphQLWsLink(socket),
      new PersistedQueryLink({ sha256, useGETForHashedQueries: true }).concat(new HttpLink({ uri: URL, headers: bearer(key), fetch })),
    ),
  });
}

test('a persisted query is sent whole once, and then by GET as its hash', async () => {
  const sent = [];
  const client = connect(DEVELOPER_KEY, sent);
  for (let i = 0; i < 2; i++) {
    const { data } = await client.query({ query: gql`query Persisted { viewer { uid } }`, fetchPolicy: 'no-cache' });
    assert.equal(data.viewer.uid, 'dev');
  }
  assert.deepEqual(sent, ['GET', 'POST', 'GET']);
});

test("pages merge in Apollo's Relay cache", async () => {
  const client = connect(DEVELOPER_KEY);
  const query = gql`query($after: Cursor) {
    submissions(first: 1, after: $after) { edges { cursor node { id slug } } pageInfo { endCursor hasNextPage } }
  }`;
  const { data } = await client.query({ query });
  await client.query({ query, variables: { after: data.submissions.pageInfo.endCursor }, fetchPolicy: 'network-only' });
  const { edges, pageInfo } = client.readQuery({ query }).submissions;
  assert.deepEqual([edges.map(({ node }) => node.slug), pageInfo.hasNextPage], [[FAILING, SLUG], false]);
});

test('a mutation and a subscription give the same seeded reply', async () => {
  const client = connect(DEVELOPER_KEY);
  const variables = { input: CHAT_INPUT };
  const { data } = await client.mutate({ mutation: gql`mutation($input: ChatInput!) { chat(input: $input) { reply { text } } }`, variables });
  const events = await lastValueFrom(client.subscribe({ query: gql(CHAT_STREAM), variables }).pipe(toArray()));
  assert.ok(data.chat.reply.text);
  assert.equal(events.map((event) => event.data.chatStream.text).join(''), data.chat.reply.text);
});

test('refusals arrive as GraphQL errors with their codes', async () => {
  for (const [key, query, code] of [
    [DEVELOPER_KEY, '{ devices { id } }', 'FORBIDDEN'],
    [DEVELOPER_KEY, '{ nothing }', 'GRAPHQL_VALIDATION_FAILED'],
    ['wrong', '{ viewer { uid } }', 'UNAUTHENTICATED'],
  ]) {
    await assert.rejects(connect(key).query({ query: gql(query) }), (error) => {
      assert.ok(CombinedGraphQLErrors.is(error), String(error));
      return error.errors[0].extensions.code === code;
    });
  }
});
