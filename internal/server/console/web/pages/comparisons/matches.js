// A comparison's judged matches, with their replies side by side. Only its export has them.
import { request } from '../../api/client.js';
import { jsonLines } from '../../api/files.js';
import { sideBySide, storedConversation } from '../../talk/pair.js';
import { h } from '../../ui/dom.js';
import { buttonLink } from '../../ui/links.js';
import { nothingMatches, pageOf, pagedList } from '../../ui/list.js';
import { heading, submissionName } from '../../ui/parts.js';
import { empty, notice } from '../../ui/states.js';
import { awaitsOwner, judgeOf, noComparison, titleOf } from './summary.js';

/** @import { Comparison, ExportedMatch } from '../../api/result-types.js' */
/** @import { Submission } from '../../api/types.js' */
/** @import { Context } from '../../routes.js' */

const CONTESTANTS = /* GraphQL */ `query Contestants($id: ID!) { comparison(id: $id) { judge judgeName numJudged numMatches submissions { slug displayName } } }`;

const MATCHES_A_PAGE = 10;

/** @param {ExportedMatch} match @returns {(string | undefined)[]} The slugs of its winner and its loser, if it has them. */
const resultOf = ({ winner, model_a: a, model_b: b }) => ({ model_a: [a, b], model_b: [b, a] })[winner] ?? [];

/** The cursor is the number of matches to pass over. @param {AsyncIterable<ExportedMatch>} matches @param {Record<string, string | undefined>} filter @param {number} skipped */
async function readPage(matches, { winner, loser }, skipped) {
  const rows = [];
  let seen = 0;
  for await (const match of matches) {
    const [won, lost] = resultOf(match);
    if ((winner && won !== winner) || (loser && lost !== loser)) continue;
    if (rows.length === MATCHES_A_PAGE) return pageOf(rows, String(seen));
    seen++;
    if (seen > skipped) rows.push(match);
  }
  return pageOf(rows, false);
}

/** @param {ExportedMatch} match @param {Submission[]} submissions */
function matchView(match, submissions) {
  const [won] = resultOf(match);
  /** @param {string} slug @param {string} text */
  const seat = (slug, text) => ({ title: submissionName(submissions.find((s) => s.slug === slug) ?? { slug }), text, chosen: slug === won });
  return h('article', { class: 'match' },
    h('header', h('h2', won ? `${won} won` : match.winner === 'tie' ? 'Tied' : 'Both bad')),
    storedConversation(match.conversation, false),
    sideBySide([seat(match.model_a, match.response_a), seat(match.model_b, match.response_b)]),
  );
}

/** @param {Context} context */
export async function matchesPage(context) {
  const { slug: id, signal } = context;
  /** @type {{ comparison: Comparison | null }} */
  const { comparison } = await request(CONTESTANTS, { id }, { signal });
  if (!comparison) return noComparison();
  const options = Object.fromEntries([['', 'Anyone'], ...comparison.submissions.map(({ slug }) => [slug, slug])]);
  const list = await pagedList(context, {
    noun: 'result',
    filters: [{ name: 'winner', label: 'Won by', options }, { name: 'loser', label: 'Lost by', options }],
    read: (filter, after) => readPage(jsonLines(`comparisons/${id}/export`, signal), filter, Number(after) || 0),
    draw: (matches) => matches.map((match) => matchView(match, comparison.submissions)),
    nothing: (filtered) => (filtered ? nothingMatches() : empty('No match is judged yet')),
  });
  return [
    heading('Replies', `${titleOf(comparison)}. Judge: ${judgeOf(comparison)}.`, buttonLink(`#/comparisons/${id}`, 'See the standings')),
    awaitsOwner(comparison) && notice('warning', 'Some matches still wait for you. The names here may tell you who wrote their replies.'),
    list.content,
  ];
}
