// A conversation with one submission.
import { ApiError, networkError, nodesOf, request } from '../api/client.js';
import { ERRORS } from '../api/fragments.js';
import { subscribe } from '../api/socket.js';
import * as storage from '../api/storage.js';
import { replyDetails } from '../talk/candidates.js';
import { atEnd, dock, refusesMessage, scrollToEnd } from '../talk/dock.js';
import { feedbackBar } from '../talk/feedback.js';
import { FIRST_CHARACTER, bubble, characterPanel, conversationOf, opening, spoken, voterOf } from '../talk/parts.js';
import { loadTalk, saveTalk } from '../talk/saved.js';
import { fill, h } from '../ui/dom.js';
import { primaryLink } from '../ui/links.js';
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
    return [heading('Chat', null), empty('Nothing is deployed', primaryLink('#/submit', 'Submit a model'))];
  }

  const state = loadTalk('chat', { partner: '', character: FIRST_CHARACTER, draft: '', messages: /** @type {ChatMessage[]} */ ([]) });
  const save = () => saveTalk('chat', state);
  const voter = voterOf(viewer);
  const recording = h('input', { type: 'checkbox', checked: !storage.load('localStorage', 'unrecorded') });
  recording.addEventListener('change', () => storage.save('localStorage', 'unrecorded', recording.checked ? '' : 'true'));
  const transcript = h('div', { class: 'transcript', role: 'log', 'aria-label': 'Conversation' });
  const next = h('div', { class: 'next', 'data-landing': state.messages.length > 0 });
  const writer = dock(state, save, (text) => {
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
      save();
      element.querySelector('.text')?.replaceWith(spoken(message.text));
    }
    return element;
  }

  /** @param {ChatMessage} message */
  function add(message) {
    if (!state.messages.length) fill(transcript);
    state.messages.push(message);
    save();
    for (const panel of transcript.querySelectorAll('details')) panel.open = false;
    transcript.append(view(message));
  }

  /** Ends the wait for a reply, if there is one, and offers the next. */
  function settle() {
    answering.abort();
    const last = state.messages.at(-1);
    fill(next, last && h('button', { type: 'button', onclick: answer }, last.sender === 'BOT' ? 'Another reply' : 'Get a reply'));
    writer.tell();
    writer.setReady(true);
  }

  function drawAll() {
    save();
    fill(transcript, state.messages.length ? state.messages.map(view) : opening(state.character));
  }

  /** After an erasure or under another key the server knows none of the earlier replies, and the chat goes on without their ids. */
  function forgetReplies() {
    for (const { reply } of state.messages) if (reply) reply.id = null;
    drawAll();
  }

  /** @param {string} text */
  function showSoFar(text) {
    const following = atEnd();
    fill(next, bubble(state.character, { sender: 'BOT', text }));
    if (following) scrollToEnd();
  }

  /** @param {Reply} reply @param {ChatMessage | undefined} replaced */
  function finish(reply, replaced) {
    const following = atEnd();
    if (replaced) {
      state.messages.pop();
      transcript.lastElementChild?.remove();
    }
    add({ sender: 'BOT', text: reply.text, reply });
    settle();
    // The end of a list of candidates may be a screen below the reply.
    if (following && Number(reply.candidates?.length) > 1) transcript.lastElementChild?.scrollIntoView({ block: 'start' });
    else if (following) scrollToEnd();
  }

  /** Answers the user's last message. A reply that it has already stays until the new one is whole. */
  async function answer() {
    answering = new AbortController();
    const stop = AbortSignal.any([signal, answering.signal]);
    const replaced = state.messages.at(-1)?.sender === 'BOT' ? state.messages.at(-1) : undefined;
    const messages = state.messages.filter((message) => message !== replaced);
    const follows = messages.findLast((message) => message.sender === 'BOT')?.reply?.id;
    const record = recording.checked && { record: true, voter, retries: replaced?.reply?.id, follows };
    state.partner = partner.value;
    writer.tell();
    writer.setReady(false, settle);
    fill(next, loading(replaced ? 'Waiting for another reply' : 'Waiting for the reply'));
    scrollToEnd();
    try {
      finish(await streamReply({ submission: state.partner, conversation: conversationOf(state.character, messages), ...record }, stop, showSoFar), replaced);
    } catch (error) {
      if (stop.aborted) return;
      if (error instanceof ApiError && error.faults.some(({ field }) => field === 'retries' || field === 'follows')) {
        forgetReplies();
        return answer();
      }
      const refused = !replaced && refusesMessage(error) && state.messages.pop();
      if (refused) {
        writer.giveBack(refused.text);
        drawAll();
      }
      settle();
      writer.tell(problem(error, refused ? undefined : answer));
    }
  }

  function restart() {
    state.messages = [];
    drawAll();
    settle();
    writer.input.focus();
  }

  drawAll();
  settle();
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
