// A whole conversation, blind. Each turn is a battle, and the reply that wins it is the one that the conversation goes on from.
import { idempotent, request } from '../api/client.js';
import { ballot, choiceOf, verdict } from '../talk/ballot.js';
import { battles } from '../talk/battles.js';
import { dock, refusesMessage, scrollToEnd } from '../talk/dock.js';
import { FIRST_CHARACTER, bubble, characterPanel, conversationOf, opening } from '../talk/parts.js';
import { loadTalk, saveTalk } from '../talk/saved.js';
import { fill, h } from '../ui/dom.js';
import { primaryLink } from '../ui/links.js';
import { heading } from '../ui/parts.js';
import { empty, loading, notice, problem } from '../ui/states.js';

/** @import { Message, Viewer } from '../api/types.js' */
/** @import { Context } from '../routes.js' */
/** @import { Choice } from '../talk/ballot.js' */
/** @import { OwnBattle } from '../talk/battles.js' */
/** @typedef {{ message?: Message, voted?: OwnBattle }} Turn A vote for neither reply has no message. */

const POOL = /* GraphQL */ `query Pool { arena { poolSize } }`;

/** @param {number} poolSize @param {Viewer | null} viewer */
function nothingToVoteOn(poolSize, viewer) {
  const reason = `A battle needs two deployed public submissions, past the safety gate if the server has one, and there is ${poolSize ? 'only one' : 'none'}.`;
  const forDevelopers = [h('p', reason), primaryLink('#/submit', 'Submit a model')];
  return empty('Nothing to vote on yet', viewer && viewer.role !== 'FRONTEND' ? forDevelopers : h('p', 'It takes two models to compare. Come back later.'));
}

/** @param {Context} context */
export async function votePage({ viewer, server: { boardIsClosed }, signal }) {
  const state = loadTalk('vote', {
    character: FIRST_CHARACTER, shareable: false, draft: '', turns: /** @type {Turn[]} */ ([]), battle: /** @type {OwnBattle | null} */ (null),
    owed: /** @type {OwnBattle[]} */ ([]),
  });
  // A closed board does not tell a visitor the size of the pool. Their first battle says if it is too small.
  const { arena } = boardIsClosed && !viewer ? { arena: null } : await request(POOL, {}, { signal });
  if (arena && arena.poolSize < 2 && !state.battle) return [heading('Vote', null), nothingToVoteOn(arena.poolSize, viewer)];

  const server = battles(viewer);
  const save = () => saveTalk('vote', state);
  const transcript = h('div', { class: 'transcript', role: 'log', 'aria-label': 'Conversation' });
  const next = h('div', { class: 'next' });
  const stillShared = h('div', { class: 'slot' });
  const writer = dock(state, save, (text) => {
    add({ message: { sender: 'USER', text } });
    // A phone's keyboard would cover the replies.
    if (matchMedia('(pointer: coarse)').matches) writer.input.blur();
    open();
  }, stillShared);
  let withKey = idempotent();
  let waiting = new AbortController();

  const messages = () => state.turns.flatMap((turn) => turn.message ?? []);
  /** @param {Turn} turn */
  const view = ({ message, voted }) => (message ? bubble(state.character, message, voted && verdict(voted)) : voted && verdict(voted));
  const openBallot = () => /** @type {HTMLElement | null} */ (next.querySelector('.ballot'));

  /** The page waits for one request at a time, and a new one ends the wait for the last. */
  function nextWait() {
    waiting.abort();
    waiting = new AbortController();
    return AbortSignal.any([signal, waiting.signal]);
  }

  function drawTranscript() {
    save();
    fill(transcript, state.turns.length ? state.turns.map(view) : opening(state.character));
  }

  /** @param {Turn} turn */
  function add(turn) {
    if (!state.turns.length) fill(transcript);
    state.turns.push(turn);
    save();
    transcript.append(view(turn) ?? '');
  }

  /** Shows what comes next: a ballot, a call for replies, or the user's turn. */
  function drawNext() {
    save();
    const unanswered = messages().at(-1)?.sender === 'USER';
    const step = state.battle ? ballot(state.battle, choose) : unanswered && h('button', { type: 'button', onclick: open }, 'Get two new replies');
    fill(next, step);
    writer.tell();
    writer.setReady(!state.battle);
    // Someone who is in a field may be typing ahead, and their next key must not become a vote.
    if (!document.activeElement?.matches('textarea, input[type=text]')) (step || writer.input).focus({ preventScroll: true });
    (step || next).scrollIntoView({ block: 'nearest' });
    return step;
  }

  /** @param {OwnBattle | null} battle */
  function setBattle(battle) {
    state.battle = battle;
    withKey = idempotent();
    drawNext();
  }

  async function open() {
    const until = nextWait();
    writer.tell();
    writer.setReady(false, () => {
      waiting.abort();
      drawNext();
    });
    fill(next, loading('Two models are answering'));
    scrollToEnd();
    try {
      setBattle(await server.open(withKey({ conversation: conversationOf(state.character, messages()), shareable: state.shareable }), until));
    } catch (error) {
      if (until.aborted) return;
      fill(next);
      const last = state.turns.at(-1)?.message;
      const refused = last?.sender === 'USER' && refusesMessage(error);
      if (refused) {
        state.turns.pop();
        writer.giveBack(last.text);
        drawTranscript();
      }
      writer.tell(problem(error, refused ? undefined : open));
      writer.setReady(true);
    }
  }

  /** Goes on from what the server has stored. @param {OwnBattle} battle @param {OwnBattle | null} ended @param {Choice} [choice] */
  function goOn(battle, ended, choice) {
    const text = ended?.outcome === 'B' ? battle.replyB : battle.replyA;
    if (ended?.outcome) add({ voted: ended, message: ended.outcome === 'BOTH_BAD' ? undefined : { sender: 'BOT', text } });
    setBattle(null);
    if (!ended || ended.status === 'EXPIRED') writer.tell(notice('warning', 'Those two replies can no longer be voted on.'));
    else if (choice && choice !== (ended.outcome ?? 'SKIP')) writer.tell(notice('info', 'Your earlier choice had already arrived, and it stands.'));
    else if (choice === 'SKIP') open();
    // The box may have been unticked while the vote was on its way.
    withdraw();
  }

  /** @param {Choice} choice */
  async function choose(choice) {
    const { battle } = state;
    if (!battle) return;
    const until = nextWait();
    writer.tell(loading('Sending your choice'));
    try {
      // The box may have been unticked since the battle was opened.
      goOn(battle, await server.close(battle, choice, state.shareable, until), choice);
    } catch (error) {
      if (!until.aborted) writer.tell(problem(error, () => choose(choice)));
    }
  }

  /** A vote may have arrived after its page was left. If this fails, the next choice finds that out. @param {OwnBattle} battle */
  async function catchUp(battle) {
    const stored = await server.read(battle, nextWait()).catch(() => undefined);
    if (stored !== undefined && stored?.status !== 'OPEN') goOn(battle, stored);
  }

  /** With the box unticked, takes back the turns that were shared. What is owed outlasts the conversation. */
  async function withdraw() {
    // The open battle may have a vote whose answer was lost.
    const shared = state.shareable ? [] : [...state.turns.map(({ voted }) => voted), state.battle].flatMap((battle) => (battle?.shareable ? battle : []));
    state.owed = [...state.owed.filter(({ id }) => !shared.some((battle) => battle.id === id)), ...shared];
    save();
    let foreign = false;
    try {
      for (const battle of state.owed) {
        if (await server.unshare(battle)) battle.shareable = false;
        else foreign = true;
        state.owed = state.owed.filter((other) => other !== battle);
        if (!signal.aborted) save();
      }
      fill(stillShared, foreign && notice('warning', 'Earlier turns of this conversation are still shared: they were voted on as someone else.'));
    } catch (error) {
      fill(stillShared, notice('warning', 'Earlier turns of this conversation are still shared.'), problem(error, withdraw));
    }
  }

  function restart() {
    waiting.abort();
    withdraw();
    // If this fails, the battle expires by itself.
    if (state.battle) server.vote(state.battle, 'SKIP', state.shareable, signal).catch(() => {});
    state.turns = [];
    drawTranscript();
    setBattle(null);
  }

  /** @param {KeyboardEvent} event */
  function onKey(event) {
    const shown = openBallot();
    if (!shown) return;
    if (event.key === 'Escape' && !event.isComposing) return shown.focus();
    const choice = choiceOf(event);
    if (!choice) return;
    event.preventDefault();
    // Nobody votes on replies that are off the screen.
    const { top, bottom } = shown.getBoundingClientRect();
    if (bottom > 0 && top < writer.element.getBoundingClientRect().top) choose(choice);
    else shown.scrollIntoView({ block: 'start' });
  }
  addEventListener('keydown', onKey, { signal });

  const share = h('input', { type: 'checkbox', checked: state.shareable });
  share.addEventListener('change', () => {
    state.shareable = share.checked;
    save();
    withdraw();
  });

  withdraw();
  drawTranscript();
  const step = drawNext();
  next.toggleAttribute('data-landing', state.turns.length > 0);
  if (step && !state.draft) step.autofocus = true;
  if (state.battle) catchUp(state.battle);
  return h('div', { class: 'talk' },
    heading('Vote', 'Two unnamed models answer each message. The conversation goes on from the one you pick.',
      h('button', { type: 'button', onclick: restart }, 'New conversation'),
    ),
    characterPanel(state.character, (character) => {
      state.character = character;
      drawTranscript();
    }),
    h('label', { class: 'check note' }, share, 'Let the models’ developers read this conversation, without my name'),
    transcript, next, writer.element,
  );
}
