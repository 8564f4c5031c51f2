import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { buildClientSchema, buildSchema, getIntrospectionQuery, isIntrospectionType, isSpecifiedScalarType } from 'graphql';
import { lexicographicSortSchema, printType, validateSchema } from 'graphql';
import { breaks } from '../../graph/compatibility.js';
import { URL } from './server.js';

const committed = readFileSync(`${import.meta.dirname}/../../graph/schema.graphql`, 'utf8');

test('the committed schema is valid, and has the types that the server serves', async () => {
  const body = JSON.stringify({ query: getIntrospectionQuery() });
  const response = await fetch(URL, { method: 'POST', headers: { 'Content-Type': 'application/json' }, body });
  const served = buildClientSchema((await response.json()).data);
  const types = (schema) =>
    Object.values(lexicographicSortSchema(schema).getTypeMap()).filter((type) => !isIntrospectionType(type) && !isSpecifiedScalarType(type)).map(printType);
  assert.deepEqual(validateSchema(buildSchema(committed)), []);
  assert.deepEqual(types(served), types(buildSchema(committed)));
});

test('a breaking change is refused, and an addition is not', () => {
  const changed = (from, to) => breaks(committed, committed.replace(from, to)).join('\n');
  assert.match(changed('visitorsMayVote:', 'visitors:'), /Server.visitorsMayVote was removed/);
  assert.match(changed('visitorsMayVote: Boolean!', 'visitorsMayVote: Boolean'), /changed type/);
  assert.match(changed('input ChatInput {', 'input ChatInput { mood: String!'), /required field mood/);
  assert.match(changed('role: Role! = DEVELOPER', 'role: Role! = ADMIN'), /DeveloperCreateInput.role/);
  assert.match(changed('first: Int! = 1000', 'first: Int! = 10'), /defaultValue/);
  assert.equal(changed('type Server {', 'type Server { motto: String!'), '');
});
