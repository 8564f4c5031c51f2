// The voters behind the ratings, with what looks odd about them, and the verbs that take them out.
import { mutate, request } from '../api/client.js';
import { ERRORS } from '../api/fragments.js';
import { ask } from '../ui/dialog.js';
import { fill, h } from '../ui/dom.js';
import { count, percent, plural } from '../ui/format.js';
import { nothingMatches, pagedList } from '../ui/list.js';
import { badge, heading, note, table } from '../ui/parts.js';
import { empty, notice } from '../ui/states.js';

/** @import { Voter } from '../api/operator-types.js' */
/** @import { Context } from '../routes.js' */
/** @import { Field } from '../ui/form.js' */
/** @typedef {{ verb: string, text: string, mutation: string, done: (battles: number) => string, when: (voter: Voter, admin: boolean) => boolean }} VoterVerb */

const VOTERS = /* GraphQL */ `
  query Voters($after: Cursor, $where: VoterFilter, $orderBy: VoterOrder!) {
    voters(after: $after, where: $where, orderBy: $orderBy) {
      totalCount
      pageInfo { hasNextPage endCursor }
      edges { node { name developer numVotes share firstSeatShare againstCrowdShare oddities void voidedByAdmin erased } }
    }
  }`;

/** @type {VoterVerb[]} */
const VERBS = [
  {
    verb: 'Void', when: (voter) => !voter.void, done: (battles) => `${plural(battles, 'vote')} left the ratings.`,
    text: 'Their votes and feedback, past and future, leave every rating, open verdict and later training. You can restore them.',
    mutation: /* GraphQL */ `mutation VoidVoter($input: VoterVoidInput!) { voterVoid(input: $input) { battles userErrors { ...Errors } } } ${ERRORS}`,
  },
  {
    verb: 'Restore', when: (voter, admin) => voter.void && (admin || !voter.voidedByAdmin), done: (battles) => `${plural(battles, 'vote')} came back.`,
    text: 'Their votes count again, also those cast since they were voided.',
    mutation: /* GraphQL */ `mutation RestoreVoter($input: VoterVoidInput!) { voterRestore(input: $input) { battles userErrors { ...Errors } } } ${ERRORS}`,
  },
  {
    verb: 'Erase', when: (voter) => !voter.erased, done: (battles) => `The text of ${plural(battles, 'battle')} is deleted.`,
    text: 'Their name and the text of their battles and recorded chats are deleted. Their votes stay, under a random name. This cannot be undone.',
    mutation: /* GraphQL */ `mutation EraseVoter($input: VoterEraseInput!) { voterErase(input: $input) { battles userErrors { ...Errors } } } ${ERRORS}`,
  },
];

/** @type {Field[]} */
const FILTERS = [
  { name: 'order', label: 'Order', options: { '': 'Most votes', ONE_SEAT: 'Most to one seat', AGAINST_CROWD: 'Most against the crowd' } },
  { name: 'show', label: 'Show', options: { '': 'All', odd: 'Odd', void: 'Void', counted: 'Not void' } },
];
/** @type {Field} */
const ACCOUNT = { name: 'account', label: 'Account', placeholder: 'Its uid' };
/** @type {Record<string, object>} */
const SHOWN = { odd: { odd: true }, void: { void: true }, counted: { void: false } };

/** @param {Voter} voter */
const nameOf = ({ name, developer }) => name || `${developer} itself`;

/** @param {Voter} voter */
const habitsOf = ({ firstSeatShare: first, againstCrowdShare: against }) =>
  [first != null && `First seat ${percent(first)}`, against != null && `against the crowd ${percent(against)}`].filter(Boolean).join(', ');

/** @param {Voter} voter @param {boolean} admin */
const nameCell = (voter, admin) => [
  h('b', h('bdi', nameOf(voter))),
  admin && h('small', voter.developer),
  h('small', { class: 'narrow-only' }, habitsOf(voter)),
  h('div', { class: 'marks' }, voter.void && badge('VOID'), voter.oddities.map(badge), voter.erased && badge('ERASED')),
  voter.voidedByAdmin && h('small', 'Voided by an admin'),
];

/** @param {Context} context */
export async function votersPage(context) {
  const admin = context.viewer?.role === 'ADMIN';
  const outcome = h('div', { class: 'slot' });

  /** @param {VoterVerb} verb @param {Voter} voter */
  function button({ verb, text, mutation, done }, voter) {
    const title = `${verb} ${nameOf(voter)}`;
    const onclick = () => ask({ title, text, verb }, async () => {
      const { battles } = await mutate(mutation, { voter: voter.name, developer: voter.developer });
      fill(outcome, notice('info', done(battles)));
      await list.refresh();
    });
    return h('button', { type: 'button', 'aria-label': title, onclick }, verb);
  }

  const list = await pagedList(context, {
    noun: 'voter',
    filters: admin ? [...FILTERS, ACCOUNT] : FILTERS,
    async read({ order = 'SHARE', show = '', account }, after) {
      return (await request(VOTERS, { after, orderBy: order, where: { ...SHOWN[show], developer: account } }, { signal: context.signal })).voters;
    },
    draw: (/** @type {Voter[]} */ rows) => table('Voters', [
      { title: 'Voter', class: 'name', cell: (voter) => nameCell(voter, admin) },
      { title: 'Votes', class: 'number', cell: (voter) => [count(voter.numVotes), h('small', voter.void ? 'not counted' : percent(voter.share))] },
      { title: 'First seat', class: 'number wide', cell: ({ firstSeatShare: share }) => (share == null ? null : percent(share)) },
      { title: 'Against the crowd', class: 'number wide', cell: ({ againstCrowdShare: share }) => (share == null ? null : percent(share)) },
      { title: 'Actions', class: 'number row-actions', cell: (voter) => h('div', { class: 'actions' }, VERBS.filter((verb) => verb.when(voter, admin)).map((verb) => button(verb, voter))) },
    ], rows),
    nothing: (filtered) => (filtered ? nothingMatches() : empty('No voters yet', h('p', 'A voter appears here after their first rated vote.'))),
  });
  return [
    heading('Voters', admin ? 'Those of all accounts.' : 'Those of your account.'),
    outcome, list.content,
    note('A voter is odd who keeps to one seat, or goes against the crowd, more than chance explains. That is a reason to look, and no proof of bad faith.'),
  ];
}
