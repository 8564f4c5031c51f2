// Carries GraphiQL's operations over the console's own client.
import { post } from '../api/client.js';
import { graphiQLKey } from '../api/session.js';
import { openSocket } from '../api/socket.js';

/**
 * @typedef {{ query: string, variables?: object, operationName?: string | null }} Operation
 * @typedef {{ operation?: string, name?: { value: string } }} Definition
 * @typedef {{ next(result: object): void, complete(): void }} Observer
 */

/** @param {Operation} operation @param {Headers} headers @param {() => void} onStop */
const subscription = (operation, headers, onStop) => ({
  /** @param {Observer} observer */
  subscribe(observer) {
    const stop = new AbortController();
    stop.signal.addEventListener('abort', onStop);
    openSocket(operation, headers.get('Authorization'), stop.signal, (result) => observer.next(result))
      .catch((error) => stop.signal.aborted || observer.next({ errors: [{ message: error.message }] }))
      .then(() => {
        stop.signal.removeEventListener('abort', onStop);
        if (!stop.signal.aborted) observer.complete();
      });
    return { unsubscribe: () => stop.abort() };
  },
});

/** @param {(name: string | null) => void} onStopped Gets the name of a subscription that GraphiQL has ended, and null when anything is run. */
export function createFetcher(onStopped) {
  /**
   * @param {Operation} operation
   * @param {{ headers?: Record<string, string>, documentAST?: { definitions: Definition[] } }} [options]
   */
  return (operation, { headers: typed = {}, documentAST } = {}) => {
    const headers = new Headers(typed);
    const introspection = operation.operationName === 'IntrospectionQuery';
    // The schema is public, so a wrong key does not cost the documentation.
    const key = introspection ? '' : graphiQLKey.get();
    if (key && !headers.has('Authorization')) headers.set('Authorization', `Bearer ${key}`);
    if (!introspection) onStopped(null);

    const chosen = documentAST?.definitions.find(
      (definition) => definition.operation && (!operation.operationName || definition.name?.value === operation.operationName),
    );
    if (chosen?.operation === 'subscription') return subscription(operation, headers, () => onStopped(chosen.name?.value ?? 'The subscription'));
    return post(operation, headers).catch((error) => ({ errors: [{ message: error.message }] }));
  };
}
