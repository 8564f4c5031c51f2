// Who may use what. The console only hides and explains; the server decides.

/** @import { Viewer } from './types.js' */
/** @typedef {{ roles: Viewer['role'][], needs: string }} Audience `needs` names their keys, for a refusal. */

/** @type {Audience} */
export const ADMINS = { roles: ['ADMIN'], needs: 'an admin’s key' };
/** @type {Audience} */
export const DEVELOPERS = { roles: ['DEVELOPER', 'ADMIN'], needs: 'a developer’s or an admin’s key' };
/** @type {Audience} */
export const FRONTENDS = { roles: ['FRONTEND', 'ADMIN'], needs: 'a frontend’s or an admin’s key' };
/** @type {Audience} */
export const ACCOUNTS = { roles: ['DEVELOPER', 'FRONTEND', 'ADMIN'], needs: 'an account’s key' };

/** A voter's token has the role of its account, and none of its rights. @param {Viewer | null} viewer @param {Audience} audience */
export const isAmong = (viewer, { roles }) => viewer != null && viewer.voter == null && roles.includes(viewer.role);

/** @param {Viewer | null} viewer @param {{ uid: string }} account */
export const isTeammate = (viewer, { uid }) => Boolean(viewer?.teammates.some((teammate) => teammate.uid === uid));
