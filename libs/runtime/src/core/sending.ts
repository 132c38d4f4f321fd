import { isDeepStrictEqual } from 'node:util';
import {
  fitsInQueue,
  isDerivedId,
  isSamePerson,
  maySee,
  QUEUE_IS_FULL,
  userMessageId,
} from '@threadlog/events';
import type {
  Caller,
  CheckAgent,
  Draft,
  EventData,
  FileKind,
  PageMessage,
  Refusal,
  SendMessage,
  StoredFile,
} from '@threadlog/events';
import { hasHadEffect } from './context/superseded';
import { ownerIn } from './identity';
import { describeFile } from './messages';
import { takesFile } from './rules';
import type { Rules } from './rules';
import { bytesOf, digestOf } from './state';
import type { Conversation, KnownMessage } from './state';
import { steerableThread, turnToSteer } from './steering';

/** What `onMessage` has decided. `content` is what is stored. */
export type MessageVerdict = Pick<EventData<'MessageReceived'>, 'on_message' | 'content' | 'blocked_reply'>;

export interface JudgedMessage extends SendMessage {
  verdict?: MessageVerdict;
  /** Set if its sender named no agent, to what the conversation then suggested. `agent` was chosen and checked for that. */
  unnamed?: { suggested?: string };
}

const ADDRESSEE_CHANGED: Refusal = {
  refused: 'unavailable',
  message: 'The conversation was handed over meanwhile, so the message was not stored. Send it again.',
};

export const ID_REUSED: Refusal = {
  refused: 'message_id_reused',
  message: 'Idempotency-Key was already used for another message.',
};

const JOINED: Refusal = {
  refused: 'message_joined',
  message:
    "That message steered a turn, so it cannot be replaced by itself. Replace the turn's first message.",
};

/** The agent for a message that names none, unless that is the default. A mission's is its own. */
export function suggestedAgent(conversation: Conversation, message: SendMessage): string | undefined {
  if (message.missionChain || !maySee(message.caller, ownerIn(conversation))) return undefined;
  return steerableThread(conversation, message)?.runs[0].agent ?? conversation.assignment?.agent;
}

export function decideSend(
  conversation: Conversation,
  command: JudgedMessage,
  rules: Rules,
): Draft | Refusal | undefined {
  const {
    caller,
    messageId,
    content,
    tools,
    missionChain,
    files,
    page,
    agent = rules.defaultAgent,
  } = command;
  if (repeatedMessage(conversation, command)) return undefined;
  if (conversation.messages.has(messageId)) return ID_REUSED;
  if (command.unnamed && command.unnamed.suggested !== suggestedAgent(conversation, command))
    return ADDRESSEE_CHANGED;
  const { turnId: replaces, joined } = replacedMessage(conversation, command) ?? {};
  if (joined) return JOINED;
  const isPlain = replaces === undefined && command.verdict?.blocked_reply === undefined;
  if (command.replaces !== undefined && replaces === undefined)
    return { refused: 'turn_not_found', message: 'replaces names no message of this conversation.' };
  const ofPage = page && { page_message_id: page.id, page_context: page.context, client_tools: page.tools };
  const data = {
    content,
    sent_by: isSamePerson(caller, ownerIn(conversation)) ? undefined : caller.userId,
    agent,
    names_agent: (command.agent !== undefined && !command.unnamed) || undefined,
    steers: isPlain ? turnToSteer(conversation, command, agent, rules) : undefined,
    tools,
    mission_chain: missionChain,
    files: command.verdict?.blocked_reply === undefined ? files : undefined,
    replaces,
    ...command.verdict,
    page: command.pageValues,
    metadata: command.metadata,
    output_schema: command.outputSchema,
    ...ofPage,
    ...command.trace,
    ...caller.endUser,
  };
  const refusal = refusalByAgent(command, rules) ?? fullQueue(conversation, data);
  return refusal ?? { type: 'MessageReceived', turnid: messageId, data };
}

/** The message in the log that this command only sends once more. */
export function repeatedMessage(
  conversation: Conversation,
  command: JudgedMessage,
): KnownMessage | undefined {
  const { page } = command;
  const sameId = conversation.messages.get(command.messageId);
  if (sameId) {
    const replacesTheSame =
      page !== undefined || sameId.replaces === replacedMessage(conversation, command)?.turnId;
    return (sameId.isRewritten || saysTheSame(sameId, command)) && replacesTheSame ? sameId : undefined;
  }
  const replaced = replacedMessage(conversation, command);
  if (replaced && saysTheSame(replaced, command) && wouldRepeatEffects(conversation, replaced))
    return replaced;
  const earlier = page && messageOfPage(conversation, page);
  if (earlier?.isRewritten && page?.intent === 'send') return earlier;
  if (!page || !earlier || !saysTheSame(earlier, command)) return undefined;
  if (earlier.joined && page.intent !== 'regenerate') return earlier;
  const isLast = earlier === conversation.lastMessage;
  const isUnfinished = [conversation.thread, conversation.queue.last()].some(
    (open) => open?.turnId === earlier.turnId,
  );
  const isRepeat = { send: true, edit: isLast, rerun: isLast && isUnfinished, regenerate: false }[
    page.intent
  ];
  return isRepeat ? earlier : undefined;
}

/** A page that has lost its stream asks for another answer, unaware that the first is under way. */
function wouldRepeatEffects({ thread, heldTurns }: Conversation, { turnId }: KnownMessage): boolean {
  if (thread?.turnId !== turnId) return heldTurns.has(turnId);
  return thread.stopRequestedBy === undefined && (heldTurns.has(turnId) || hasHadEffect(thread));
}

function saysTheSame(known: KnownMessage, { content, files, verdict }: JudgedMessage): boolean {
  const outline = (all: StoredFile[] = []) => all.map(({ filename, ref }) => [filename, ref.sha256]);
  const hasSameText = [content, verdict?.content].some(
    (text) => text !== undefined && digestOf(text) === known.contentDigest,
  );
  return hasSameText && isDeepStrictEqual(outline(known.files), outline(files));
}

function replacedMessage(
  conversation: Conversation,
  { replaces, page }: SendMessage,
): KnownMessage | undefined {
  if (replaces !== undefined) return messageNamed(conversation, replaces);
  if (!page) return undefined;
  const { messages } = conversation;
  const earlier = messageOfPage(conversation, page);
  const previous = messages.get(page.previousTurnId ?? '');
  if (earlier || !previous || page.intent === 'send') return earlier;
  return messages
    .filter(({ version, joined }) => version > previous.version && !joined)
    .minBy(({ version }) => version);
}

function messageOfPage(conversation: Conversation, { id }: PageMessage): KnownMessage | undefined {
  const { messages, pageTurns } = conversation;
  return messages.get(pageTurns.get(id) ?? id) ?? messageNamed(conversation, id);
}

/** By the id that sending gave, or by the one that history shows. */
export function messageNamed(
  { id: conversationId, messages }: Conversation,
  id: string,
): KnownMessage | undefined {
  if (messages.has(id) || !isDerivedId(id)) return messages.get(id);
  return messages.find(({ turnId }) => userMessageId(conversationId, turnId) === id);
}

export function refusalByAgent(command: SendMessage | CheckAgent, rules: Rules): Refusal | undefined {
  const { caller, files, agent = rules.defaultAgent } = command;
  // A model that is chosen for each user is not known here.
  const model = rules.agents.get(agent)?.model;
  return unknownAgent(agent, caller, rules) ?? (model && unsupportedFile(files, model.mediaTypes));
}

export function unknownAgent(agent: string, { endUser }: Caller, { agents }: Rules): Refusal | undefined {
  if (agents.has(agent)) return undefined;
  const choices = endUser ? 'those that GET /api/agents lists' : [...agents.keys()].join(', ');
  return { refused: 'unknown_agent', message: `agent must be one of: ${choices}.` };
}

export function unsupportedFile(
  files: FileKind[] = [],
  mediaTypes: readonly string[] = [],
): Refusal | undefined {
  const file = files.find((given) => !takesFile(mediaTypes, given));
  if (!file) return undefined;
  const message = `The agent's model cannot take the file ${describeFile(file)}. It takes ${['text files', ...mediaTypes].join(', ')}.`;
  return { refused: 'unsupported_file', message };
}

export function fullQueue(
  { queue, queuedBytes }: Conversation,
  message: EventData<'MessageReceived'>,
): Refusal | undefined {
  if (fitsInQueue(queue.size + 1, queuedBytes + bytesOf(message))) return undefined;
  return { refused: 'queue_full', message: `${QUEUE_IS_FULL}.` };
}
