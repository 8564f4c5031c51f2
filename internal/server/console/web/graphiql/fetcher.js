// Carries GraphiQL's operations over the console's own client.
import { post } from '../api/client.js';
import { currentKey } from '../api/session.js';
import { openSocket } from '../api/socket.js';

/**
 * @typedef {{ query: string, variables?: object, operationName?: string | null }} Operation
 * @typedef {{ operation?: string, name?: { value: string } }} Definition
 * @typedef {{ next(result: object): void, complete(): void }} Observer
 */

/**
 * @param {Operation} operation
 * @param {{ headers?: Record<string, string>, documentAST?: { definitions: Definition[] } }} [options]
 */
export function fetcher(operation, { headers: typed = {}, documentAST } = {}) {
  const headers = new Headers(typed);
  // The schema is public, so a wrong key does not cost the documentation.
  const key = operation.operationName === 'IntrospectionQuery' ? '' : currentKey();
  if (key && !headers.has('Authorization')) headers.set('Authorization', `Bearer ${key}`);

  const chosen = documentAST?.definitions.find(
    (definition) => definition.operation && (!operation.operationName || definition.name?.value === operation.operationName),
  );
  if (chosen?.operation !== 'subscription') return post(operation, headers).catch((error) => ({ errors: [{ message: error.message }] }));

  return {
    /** @param {Observer} observer */
    subscribe(observer) {
      const stop = new AbortController();
      openSocket(operation, headers.get('Authorization'), stop.signal, (result) => observer.next(result))
        .catch((error) => stop.signal.aborted || observer.next({ errors: [{ message: error.message }] }))
        .then(() => stop.signal.aborted || observer.complete());
      return { unsubscribe: () => stop.abort() };
    },
  };
}
