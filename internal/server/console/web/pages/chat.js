// A conversation with one submission.
import { ApiError, networkError, nodesOf, request } from '../api/client.js';
import { ERRORS } from '../api/fragments.js';
import { subscribe } from '../api/socket.js';
import { load, save } from '../api/storage.js';
import { replyDetails } from '../talk/candidates.js';
import { feedbackBar } from '../talk/feedback.js';
import { FIRST_CHARACTER, bubble, characterPanel, composer, conversationOf, opening, spoken, voterOf } from '../talk/parts.js';
import { loadTalk, saveTalk } from '../talk/saved.js';
import { fill, h } from '../ui/dom.js';
import { heading } from '../ui/parts.js';
import { empty, loading, missing, problem } from '../ui/states.js';

/** @import { Reply, Submission } from '../api/types.js' */
/** @import { Context } from '../routes.js' */
/** @import { ChatMessage } from '../talk/feedback.js' */

const PARTNERS = /* GraphQL */ `
  query Partners($first: Int!, $slug: String!) {
    named: submission(slug: $slug) { slug displayName }
    submissions(first: $first, where: { statusIn: [DEPLOYED, PROTECTED] }) { edges { node { slug displayName } } }
  }`;

const STREAM = /* GraphQL */ `
  subscription Stream($input: ChatInput!) {
    chatStream(input: $input) {
      text
      reply {
        id text truncated inputTokens outputTokens seconds modelInput
        submission { slug displayName } speaker { slug displayName } candidates { text reward flaw rewardInput }
      }
      userErrors { ...Errors }
    }
  }
  ${ERRORS}`;

/** @param {object} input @param {AbortSignal} signal @param {(soFar: string) => void} onText @returns {Promise<Reply>} */
async function streamReply(input, signal, onText) {
  let text = '';
  let reply;
  await subscribe(STREAM, { input }, signal, ({ chatStream: event }) => {
    if (event.userErrors.length) throw new ApiError(event.userErrors);
    if (event.text) onText((text += event.text));
    reply = event.reply;
  });
  if (!reply) throw networkError('The server stopped before the reply was finished.');
  return reply;
}

/** @param {Context} context */
export async function chatPage({ slug, server, viewer, signal }) {
  const { named, submissions } = await request(PARTNERS, { slug, first: server.limits.pageSize }, { signal });
  if (slug && !named) return missing('No such submission', `There is no submission ${slug} that you may see.`);
  /** @type {Submission[]} */
  const partners = nodesOf(submissions);
  if (named && !partners.some((partner) => partner.slug === named.slug)) partners.unshift(named);
  if (!partners.length) {
    return [heading('Chat', null), empty('Nothing is deployed', h('a', { class: 'button primary', href: '#/submit' }, 'Submit a model'))];
  }

  const state = loadTalk('chat', {
    partner: '', character: FIRST_CHARACTER, messages: /** @type {ChatMessage[]} */ ([]),
    // The recorded reply that the one to come replaces.
    retries: /** @type {string | null} */ (null),
  });
  const voter = voterOf(viewer);
  const recording = h('input', { type: 'checkbox', checked: !load('localStorage', 'unrecorded') });
  recording.addEventListener('change', () => save('localStorage', 'unrecorded', recording.checked ? '' : 'true'));
  const transcript = h('div', { class: 'transcript', role: 'log', 'aria-label': 'Conversation' });
  const next = h('div', { class: 'next' });
  const writer = composer((text) => {
    add({ sender: 'USER', text });
    answer();
  });
  let answering = new AbortController();

  const wanted = named?.slug ?? state.partner;
  const partner = h('select', { 'aria-label': 'Submission' },
    partners.map((s) => h('option', { value: s.slug, selected: s.slug === wanted }, s.displayName, s.displayName !== s.slug && ` (${s.slug})`)),
  );
  partner.addEventListener('change', () => history.replaceState(null, '', `#/chat/${partner.value}`));

  /** @param {ChatMessage} message */
  function view(message) {
    const { reply } = message;
    const element = bubble(state.character, message,
      reply?.id && feedbackBar(message, voter, onFeedback), reply && replyDetails(reply, message === state.messages.at(-1)),
    );
    function onFeedback() {
      saveTalk('chat', state);
      element.querySelector('.text')?.replaceWith(spoken(message.text));
    }
    return element;
  }

  /** @param {ChatMessage} message */
  function add(message) {
    if (!state.messages.length) fill(transcript);
    state.retries = null;
    state.messages.push(message);
    saveTalk('chat', state);
    for (const panel of transcript.querySelectorAll('details')) panel.open = false;
    transcript.append(view(message));
  }

  function offerAnother() {
    const last = state.messages.at(-1);
    const again = () => {
      if (last?.sender === 'BOT') state.retries = state.messages.pop()?.reply?.id ?? null;
      drawAll();
      answer();
    };
    fill(next, last && h('button', { type: 'button', onclick: again }, last.sender === 'BOT' ? 'Another reply' : 'Get a reply'));
  }

  function drawAll() {
    saveTalk('chat', state);
    fill(transcript, state.messages.length ? state.messages.map(view) : opening(state.character));
  }

  function recordInput() {
    const follows = state.messages.findLast((message) => message.sender === 'BOT')?.reply?.id;
    return recording.checked && { record: true, voter, retries: state.retries, follows };
  }

  /** After an erasure the server knows none of the earlier replies, and the chat goes on without their ids. @param {unknown} error */
  function forgetUnknownReplies(error) {
    if (!(error instanceof ApiError && error.faults.some(({ field }) => field === 'retries' || field === 'follows'))) return;
    state.retries = null;
    for (const { reply } of state.messages) if (reply) reply.id = null;
    drawAll();
  }

  async function answer() {
    answering = new AbortController();
    const stop = AbortSignal.any([signal, answering.signal]);
    state.partner = partner.value;
    writer.setReady(false);
    fill(next, loading('Waiting for the reply'));
    next.scrollIntoView({ block: 'nearest' });
    try {
      const input = { submission: state.partner, conversation: conversationOf(state.character, state.messages), ...recordInput() };
      const reply = await streamReply(input, stop, (text) => fill(next, bubble(state.character, { sender: 'BOT', text })));
      add({ sender: 'BOT', text: reply.text, reply });
      offerAnother();
      transcript.lastElementChild?.scrollIntoView({ block: 'nearest' });
    } catch (error) {
      forgetUnknownReplies(error);
      if (!stop.aborted) fill(next, problem(error, answer));
    }
    writer.setReady(true);
  }

  function restart() {
    answering.abort();
    state.messages = [];
    drawAll();
    offerAnother();
    writer.input.focus();
  }

  drawAll();
  offerAnother();
  return h('div', { class: 'talk' },
    heading('Chat', null, partner, h('button', { type: 'button', onclick: restart }, 'New conversation')),
    characterPanel(state.character, (character) => {
      state.character = character;
      drawAll();
    }),
    h('label', { class: 'check note' }, recording, 'Record the next replies with their conversation, so that they take feedback'),
    transcript, next, writer.element,
  );
}
