// A submission's battles, with its reply beside its opponent's.
import { request } from '../../api/client.js';
import { sideBySide, storedConversation } from '../../talk/pair.js';
import { h } from '../../ui/dom.js';
import { words } from '../../ui/format.js';
import { pagedList } from '../../ui/list.js';
import { note, submissionName, time } from '../../ui/parts.js';
import { empty } from '../../ui/states.js';
import { recordPage } from './record.js';

/** @import { VotedBattle } from '../../api/result-types.js' */
/** @import { Context } from '../../routes.js' */
/** @import { Field } from '../../ui/form.js' */

const VOTED_BATTLES = /* GraphQL */ `
  query VotedBattles($slug: String!, $first: Int, $after: Cursor, $where: BattleFilter, $opened: Boolean!) {
    battles(submission: $slug, first: $first, after: $after, where: $where, opened: $opened) {
      pageInfo { hasNextPage endCursor }
      edges {
        node {
          createdAt tags outcome unratedReason replyA replyB truncatedA truncatedB
          conversation { botName userName memory prompt messages { sender text } }
          submissionA { slug displayName } submissionB { slug displayName }
        }
      }
    }
  }`;

const BATTLES_A_PAGE = 10;

/** @type {Field[]} */
const FILTERS = [
  { name: 'tag', label: 'Tag', placeholder: 'Such as lang:es' },
  { name: 'outcome', label: 'Outcome', options: { '': 'Any', LOST: 'Lost', WON: 'Won', TIED: 'Tied', BOTH_BAD: 'Both bad' } },
  { name: 'opponent', label: 'Opponent', placeholder: 'Its slug' },
];

/** Only the submission's owner and admins have this choice. @type {Field} */
const SOURCE = { name: 'source', label: 'Battles', options: { '': 'Shared', opened: 'Opened by you' } };

/** The submission's own reply comes first, whichever seat it had. @param {VotedBattle} battle @param {string} slug */
function battleView(battle, slug) {
  const { createdAt, tags, outcome, unratedReason, conversation } = battle;
  const seats = /** @type {('A' | 'B')[]} */ (battle.submissionB?.slug === slug ? ['B', 'A'] : ['A', 'B']);
  const result = { [seats[0]]: 'Won', [seats[1]]: 'Lost', TIE: 'Tied', BOTH_BAD: 'Both bad' }[String(outcome)];

  /** @param {'A' | 'B'} seat */
  function nameOf(seat) {
    const submission = battle[`submission${seat}`];
    return submission ? submissionName(submission) : 'a hidden submission';
  }
  /** @param {'A' | 'B'} seat */
  const replyOf = (seat) => ({
    title: [nameOf(seat), ` · seat ${seat}`, battle[`truncated${seat}`] && ' · cut at the token limit'], text: battle[`reply${seat}`] ?? '', chosen: outcome === seat,
  });

  return h('article', { class: 'match' },
    h('header', h('h2', result), tags.map((tag) => h('bdi', { class: 'chip' }, tag)), unratedReason && h('small', `Not rated: ${words(unratedReason).toLowerCase()}`), time(createdAt)),
    conversation ? [storedConversation(conversation, false), sideBySide(seats.map(replyOf))] : note('Against ', nameOf(seats[1]), '. Its text has expired.'),
  );
}

/** @param {Context} context */
export const battlesPage = (context) => recordPage(context, 'Battles', async ({ slug, developer }) => {
  const { viewer, server, signal } = context;
  const owner = viewer?.role === 'ADMIN' || viewer?.uid === developer.uid;
  const readable = owner ? 'A battle shows here if its voter shared it, or if your account opened it.' : 'It is not yours, so you can read only the battles that your account opened.';
  const list = await pagedList(context, {
    noun: 'battle',
    filters: owner ? [...FILTERS, SOURCE] : FILTERS,
    async read({ tag, outcome, opponent, source }, after) {
      const where = { outcome, opponent, tags: tag && [tag] };
      const first = Math.min(BATTLES_A_PAGE, server.limits.pageSize);
      return (await request(VOTED_BATTLES, { slug, first, after, where, opened: !owner || source === 'opened' }, { signal })).battles;
    },
    draw: (/** @type {VotedBattle[]} */ battles) => battles.map((battle) => battleView(battle, slug)),
    nothing: (filtered) => empty(filtered ? 'No battle matches' : 'No battles to read', h('p', readable)),
  });
  return list.content;
});
