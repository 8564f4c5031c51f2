// A whole conversation, blind. Each turn is a battle, and the reply that wins it is the one that the conversation goes on from.
import { ApiError, idempotent, mutate, request } from '../api/client.js';
import { ERRORS } from '../api/fragments.js';
import { visitorToken } from '../api/visitor.js';
import { ballot, choiceOf, verdict } from '../talk/ballot.js';
import { FIRST_CHARACTER, bubble, characterPanel, composer, conversationOf, opening, voterOf } from '../talk/parts.js';
import { loadTalk, saveTalk } from '../talk/saved.js';
import { fill, h } from '../ui/dom.js';
import { heading } from '../ui/parts.js';
import { empty, loading, notice, problem } from '../ui/states.js';

/** @import { Battle, Message } from '../api/types.js' */
/** @import { Context } from '../routes.js' */
/** @import { Choice } from '../talk/ballot.js' */
/** @typedef {{ message?: Message, voted?: Battle }} Turn A vote for neither reply has no message. */

const POOL = /* GraphQL */ `query Pool { arena { poolSize } }`;
const OPEN = /* GraphQL */ `
  mutation Open($input: BattleCreateInput!) { battleCreate(input: $input) { battle { id replyA replyB truncatedA truncatedB } userErrors { ...Errors } } } ${ERRORS}`;
const SKIP = /* GraphQL */ `mutation Skip($input: BattleSkipInput!) { battleSkip(input: $input) { userErrors { ...Errors } } } ${ERRORS}`;
const VOTE = /* GraphQL */ `
  mutation Vote($input: BattleVoteInput!) {
    battleVote(input: $input) {
      battle { id shareable outcome unratedReason submissionA { slug displayName } submissionB { slug displayName } }
      userErrors { ...Errors }
    }
  }
  ${ERRORS}`;

/** After one of these, the battle takes no vote however often it is sent. */
const CLOSED = ['EXPIRED', 'NOT_FOUND', 'CONFLICT', 'INVALID_STATE'];

/** @param {Context} context */
export async function votePage({ viewer, signal }) {
  const state = loadTalk('vote', {
    character: FIRST_CHARACTER, shareable: false, turns: /** @type {Turn[]} */ ([]), battle: /** @type {Battle | null} */ (null),
  });
  const { arena } = await request(POOL, {}, { signal });
  if (arena.poolSize < 2 && !state.battle) {
    const reason = `A battle needs two deployed public submissions, past the safety gate if the server has one, and there is ${arena.poolSize ? 'only one' : 'none'}.`;
    return [heading('Vote', null), empty('Nothing to vote on yet', h('p', reason), h('a', { class: 'button primary', href: '#/submit' }, 'Submit a model'))];
  }

  const transcript = h('div', { class: 'transcript', role: 'log', 'aria-label': 'Conversation' });
  const next = h('div', { class: 'next' });
  const trouble = h('div', { class: 'slot' });
  const stillShared = h('div', { class: 'slot' });
  const writer = composer((text) => {
    add({ message: { sender: 'USER', text } });
    open();
  });
  let withKey = idempotent();
  let conversation = new AbortController();

  const messages = () => state.turns.flatMap((turn) => turn.message ?? []);
  /** @param {Turn} turn */
  const view = ({ message, voted }) => (message ? bubble(state.character, message, voted && verdict(voted)) : voted && verdict(voted));

  /** @param {string} mutation @param {object} input @param {AbortSignal} [until] */
  async function send(mutation, input, until) {
    return mutate(mutation, { ...input, voter: voterOf(viewer) }, { key: viewer ? undefined : await visitorToken(), signal: until });
  }

  /** The box may have been unticked since the battle was opened. @param {Battle} battle */
  const ballotOf = (battle) => ({ battle: battle.id, shareable: state.shareable });

  function drawTranscript() {
    saveTalk('vote', state);
    fill(transcript, state.turns.length ? state.turns.map(view) : opening(state.character));
  }

  /** @param {Turn} turn */
  function add(turn) {
    if (!state.turns.length) fill(transcript);
    state.turns.push(turn);
    saveTalk('vote', state);
    transcript.append(view(turn) ?? '');
  }

  /** Shows what comes next, and gives it the focus: a ballot, a call for replies, or the user's turn. */
  function drawNext() {
    saveTalk('vote', state);
    const unanswered = messages().at(-1)?.sender === 'USER';
    const step = state.battle ? ballot(state.battle, choose) : unanswered && h('button', { type: 'button', onclick: open }, 'Get two new replies');
    fill(next, step);
    writer.element.hidden = Boolean(state.battle);
    writer.setReady(true);
    if (!document.activeElement?.closest('.character .field')) (step || writer.input).focus({ preventScroll: true });
    (step || next).scrollIntoView({ block: 'nearest' });
  }

  /** @param {Battle | null} battle */
  function setBattle(battle) {
    state.battle = battle;
    withKey = idempotent();
    fill(trouble);
    drawNext();
  }

  async function open() {
    const until = AbortSignal.any([signal, conversation.signal]);
    writer.setReady(false);
    fill(trouble);
    fill(next, loading('Two models are answering'));
    next.scrollIntoView({ block: 'nearest' });
    try {
      const input = withKey({ conversation: conversationOf(state.character, messages()), shareable: state.shareable });
      setBattle((await send(OPEN, input, until)).battle);
    } catch (error) {
      if (until.aborted) return;
      fill(next, problem(error, open));
      writer.setReady(true);
    }
  }

  /** @param {Choice} choice */
  async function choose(choice) {
    const { battle } = state;
    if (!battle || next.ariaBusy) return;
    next.ariaBusy = 'true';
    try {
      const payload = await (choice === 'SKIP' ? send(SKIP, ballotOf(battle)) : send(VOTE, { ...ballotOf(battle), outcome: choice }));
      if (signal.aborted || state.battle !== battle) return;
      const text = choice === 'B' ? battle.replyB : battle.replyA;
      if (choice !== 'SKIP') add({ voted: payload.battle, message: choice === 'BOTH_BAD' ? undefined : { sender: 'BOT', text } });
      setBattle(null);
      if (choice === 'SKIP') open();
      // The box may have been unticked while the vote was on its way.
      withdraw();
    } catch (error) {
      if (signal.aborted || state.battle !== battle) return;
      if (error instanceof ApiError && CLOSED.includes(error.code)) setBattle(null);
      fill(trouble, problem(error));
    } finally {
      next.ariaBusy = null;
    }
  }

  /** With the box unticked, takes back the turns that were shared. Repeating a vote changes nothing else. */
  async function withdraw() {
    try {
      for (const { voted } of state.turns) {
        if (state.shareable || !voted?.shareable) continue;
        voted.shareable = (await send(VOTE, { ...ballotOf(voted), outcome: voted.outcome })).battle.shareable;
        saveTalk('vote', state);
      }
      fill(stillShared);
    } catch (error) {
      fill(stillShared, notice('warning', 'Earlier turns of this conversation are still shared.'), problem(error, withdraw));
    }
  }

  function restart() {
    conversation.abort();
    conversation = new AbortController();
    // If this fails, the battle expires by itself.
    if (state.battle) send(SKIP, ballotOf(state.battle)).catch(() => {});
    state.turns = [];
    drawTranscript();
    setBattle(null);
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    const choice = state.battle && choiceOf(event);
    if (!choice) return;
    event.preventDefault();
    choose(choice);
  }
  addEventListener('keydown', onKey, { signal });

  const share = h('input', { type: 'checkbox', checked: state.shareable });
  share.addEventListener('change', () => {
    state.shareable = share.checked;
    saveTalk('vote', state);
    withdraw();
  });

  withdraw();
  drawTranscript();
  drawNext();
  return h('div', { class: 'talk' },
    heading('Vote', 'Two unnamed models answer each message. The conversation goes on from the one you pick.',
      h('button', { type: 'button', onclick: restart }, 'New conversation'),
    ),
    characterPanel(state.character, (character) => {
      state.character = character;
      drawTranscript();
    }),
    h('label', { class: 'check note' }, share, 'Let the models’ developers read this conversation, without my name'),
    stillShared, transcript, trouble, next, writer.element,
  );
}
