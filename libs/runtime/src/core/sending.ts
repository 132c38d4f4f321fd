import { isDeepStrictEqual } from 'node:util';
import { fitsInQueue, isDerivedId, isSamePerson, QUEUE_IS_FULL, userMessageId } from '@threadlog/events';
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

export function decideSend(
  conversation: Conversation,
  command: SendMessage,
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
  if (conversation.messages.has(messageId)) {
    return { refused: 'message_id_reused', message: 'Idempotency-Key was already used for another message.' };
  }
  const replaces = replacedMessage(conversation, command)?.turnId;
  if (command.replaces !== undefined && replaces === undefined)
    return { refused: 'turn_not_found', message: 'replaces names no message of this conversation.' };
  const ofPage = page && { page_message_id: page.id, page_context: page.context, client_tools: page.tools };
  const data = {
    content,
    sent_by: isSamePerson(caller, ownerIn(conversation)) ? undefined : caller.userId,
    agent,
    tools,
    mission_chain: missionChain,
    files,
    replaces,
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
export function repeatedMessage(conversation: Conversation, command: SendMessage): KnownMessage | undefined {
  const { page } = command;
  const sameId = conversation.messages.get(command.messageId);
  if (sameId) {
    const replacesTheSame =
      page !== undefined || sameId.replaces === replacedMessage(conversation, command)?.turnId;
    return saysTheSame(sameId, command) && replacesTheSame ? sameId : undefined;
  }
  const replaced = replacedMessage(conversation, command);
  if (replaced && saysTheSame(replaced, command) && wouldRepeatEffects(conversation, replaced))
    return replaced;
  const earlier = page && messageOfPage(conversation, page);
  if (!page || !earlier || !saysTheSame(earlier, command)) return undefined;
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

function saysTheSame(known: KnownMessage, { content, files }: SendMessage): boolean {
  const outline = (all: StoredFile[] = []) => all.map(({ filename, ref }) => [filename, ref.sha256]);
  return known.contentDigest === digestOf(content) && isDeepStrictEqual(outline(known.files), outline(files));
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
  return messages.filter(({ version }) => version > previous.version).minBy(({ version }) => version);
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
  return unknownAgent(agent, caller, rules) ?? unsupportedFile(agent, files, rules);
}

function unknownAgent(agent: string, { endUser }: Caller, { agents }: Rules): Refusal | undefined {
  if (agents.has(agent)) return undefined;
  const choices = endUser ? 'those that GET /api/agents lists' : [...agents.keys()].join(', ');
  return { refused: 'unknown_agent', message: `agent must be one of: ${choices}.` };
}

function unsupportedFile(agent: string, files: FileKind[] = [], { agents }: Rules): Refusal | undefined {
  const mediaTypes = agents.get(agent)?.model?.mediaTypes ?? [];
  const file = files.find((given) => !takesFile(mediaTypes, given));
  if (!file) return undefined;
  const message = `The agent's model cannot take the file ${describeFile(file)}. It takes ${['text files', ...mediaTypes].join(', ')}.`;
  return { refused: 'unsupported_file', message };
}

function fullQueue(
  { queue, queuedBytes }: Conversation,
  message: EventData<'MessageReceived'>,
): Refusal | undefined {
  if (fitsInQueue(queue.size + 1, queuedBytes + bytesOf(message))) return undefined;
  return { refused: 'queue_full', message: `${QUEUE_IS_FULL}.` };
}
