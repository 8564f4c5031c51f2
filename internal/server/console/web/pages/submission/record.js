// What the pages of a submission's segments and of its battles share.
import { request } from '../../api/client.js';
import { heading, submissionName, tabs } from '../../ui/parts.js';
import { missing } from '../../ui/states.js';
import { lostBattlesAddress } from './segments.js';

/** @import { Submission } from '../../api/types.js' */
/** @import { Context } from '../../routes.js' */
/** @import { Child } from '../../ui/dom.js' */

const NAMED = /* GraphQL */ `query Named($slug: String!) { submission(slug: $slug) { slug displayName developer { uid } } }`;

/** @param {Context} context @param {'Segments' | 'Battles'} title @param {(submission: Submission) => Promise<Child>} content */
export async function recordPage({ slug: named, signal }, title, content) {
  /** @type {{ submission: Submission | null }} */
  const { submission } = await request(NAMED, { slug: named }, { signal });
  if (!submission) return missing('No such submission', `There is no submission ${named} that you may see.`);
  const { slug } = submission;
  const links = [{ name: 'Segments', href: `#/submissions/${slug}/segments` }, { name: 'Battles', href: lostBattlesAddress(slug) }];
  return [
    heading(title, ['Of ', submissionName(submission)], tabs('Its record', links.map((link) => ({ ...link, current: link.name === title })))),
    await content(submission),
  ];
}
