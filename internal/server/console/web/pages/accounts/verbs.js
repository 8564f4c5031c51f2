// What an admin can do to an account.
import { mutate } from '../../api/client.js';
import { ERRORS } from '../../api/fragments.js';
import { ask } from '../../ui/dialog.js';
import { h } from '../../ui/dom.js';
import { plural } from '../../ui/format.js';
import { verbButton } from '../submission/verbs.js';

/** @import { Account } from '../../api/operator-types.js' */
/** @import { Field } from '../../ui/form.js' */
/** @import { Verb } from '../submission/verbs.js' */

const ROLES = { DEVELOPER: 'Developer', FRONTEND: 'Frontend', ADMIN: 'Admin' };

/** @type {Field} */
export const ROLE = {
  name: 'role', label: 'Role', wide: true, options: ROLES,
  hint: 'A developer submits models, a frontend acts for an app’s users, and an admin may do everything.',
};

/** @type {Field} */
export const TEAM = { name: 'team', label: 'Team', wide: true, hint: 'Small letters, digits, dots and hyphens. Leave it empty for no team.' };

/** @type {Verb} */
const SET_TEAM = {
  verb: 'Set the team', fields: [TEAM],
  text: 'Accounts with the same team read each other’s runs and private submissions, and can compare and resubmit them.',
  mutation: /* GraphQL */ `mutation SetTeam($input: DeveloperSetTeamInput!) { developerSetTeam(input: $input) { userErrors { ...Errors } } } ${ERRORS}`,
};

/** @param {Account} account @returns {Verb} */
const setRole = ({ role }) => ({
  verb: 'Change the role', fields: [{ ...ROLE, options: Object.fromEntries(Object.entries(ROLES).filter(([other]) => other !== role)) }],
  text: 'All its keys have the new role at once.',
  mutation: /* GraphQL */ `mutation SetRole($input: DeveloperSetRoleInput!) { developerSetRole(input: $input) { userErrors { ...Errors } } } ${ERRORS}`,
});

/** @type {Verb} */
const DISABLE = {
  verb: 'Disable',
  text: 'Its keys, tokens and subscriptions stop at once. Its submissions go on answering, and you can enable it again.',
  mutation: /* GraphQL */ `mutation DisableAccount($input: DeveloperInput!) { developerDisable(input: $input) { userErrors { ...Errors } } } ${ERRORS}`,
};

/** @type {Verb} */
const ENABLE = {
  verb: 'Enable',
  text: 'Its keys work again, but for those that were revoked.',
  mutation: /* GraphQL */ `mutation EnableAccount($input: DeveloperInput!) { developerEnable(input: $input) { userErrors { ...Errors } } } ${ERRORS}`,
};

const TRANSFER = /* GraphQL */ `
  mutation Transfer($input: SubmissionsTransferInput!) { submissionsTransfer(input: $input) { numSubmissions userErrors { ...Errors } } } ${ERRORS}`;

/** @param {string} from @param {(outcome: string) => void} tell */
function transferButton(from, tell) {
  const question = {
    title: 'Hand on its submissions', verb: 'Hand on', fields: [{ name: 'to', label: 'New owner', required: true, wide: true, hint: 'The name of a developer or an admin.' }],
    text: 'All its submissions and their runs go to the new owner. Their Hub tokens are deleted, which cannot be undone.',
  };
  const onclick = () => ask(question, async ({ to }) => {
    const { numSubmissions } = await mutate(TRANSFER, { from, to });
    tell(`${plural(numSubmissions, 'submission')} went to ${to}.`);
  });
  return h('button', { type: 'button', onclick }, question.title);
}

/** @param {Account} account @param {() => unknown} refresh @param {(outcome: string) => void} tell */
export function accountVerbs(account, refresh, tell) {
  const { uid, role, disabledAt } = account;
  if (uid === '_visitors') return null;
  const verbs = [...(role === 'FRONTEND' ? [] : [SET_TEAM]), ...(uid === 'admin' ? [] : [setRole(account), disabledAt ? ENABLE : DISABLE])];
  return h('div', { class: 'actions' }, verbs.map((verb) => verbButton(verb, { developer: uid }, refresh)), transferButton(uid, tell));
}
