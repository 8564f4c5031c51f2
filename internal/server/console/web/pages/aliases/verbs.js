// What an admin can do to an alias.
import { ERRORS } from '../../api/fragments.js';
import { h } from '../../ui/dom.js';

/** @import { Field } from '../../ui/form.js' */
/** @import { Verb } from '../submission/verbs.js' */

export const SET_ALIAS = /* GraphQL */ `mutation PointAlias($input: AliasSetInput!) { aliasSet(input: $input) { alias { name } userErrors { ...Errors } } } ${ERRORS}`;
const ROLL_BACK_ALIAS = /* GraphQL */ `mutation RollBackAlias($input: AliasRollbackInput!) { aliasRollback(input: $input) { userErrors { ...Errors } } } ${ERRORS}`;

/** @type {Field} */
const TARGET = { name: 'submission', label: 'Submission', required: true, wide: true, hint: 'The slug of a deployed one.' };
/** @type {Field} */
const NOTE = { name: 'note', label: 'Note', wide: true, hint: 'Why, for the history.' };

/** @type {Verb} */
export const CREATE = {
  verb: 'Set an alias', text: 'An alias can stand wherever a slug does, and its target is never retired.', mutation: SET_ALIAS,
  fields: [{ name: 'name', label: 'Alias', required: true, wide: true, hint: 'Such as production. One that exists is moved.' }, TARGET, NOTE],
};

/** @type {Verb} */
export const MOVE = { verb: 'Move', text: 'Apps that chat with the alias get the new target at once.', mutation: SET_ALIAS, fields: [TARGET, NOTE] };

/** @type {Verb} */
export const ROLL_BACK = { verb: 'Roll back', text: 'It goes to its previous target. Each further rollback goes one more step back.', mutation: ROLL_BACK_ALIAS, fields: [NOTE] };

/** @type {Verb} */
export const BRING_BACK = { verb: 'Bring back', text: 'It points at its last target again.', mutation: ROLL_BACK_ALIAS, fields: [NOTE] };

/** @type {Verb} */
export const DELETE = {
  verb: 'Delete', text: 'Apps that chat with the alias will be refused. Its history stays, and you can bring it back.',
  mutation: /* GraphQL */ `mutation DeleteAlias($input: AliasDeleteInput!) { aliasDelete(input: $input) { userErrors { ...Errors } } } ${ERRORS}`,
};

/** An alias's page is for admins. @param {string} name @param {boolean} admin */
export const aliasLink = (name, admin) => (admin ? h('a', { href: `#/aliases/${name}` }, name) : h('b', name));
