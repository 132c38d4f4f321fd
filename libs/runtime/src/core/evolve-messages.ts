import type { ThreadlogEvent } from '@threadlog/events';
import { changingTurnsFrom } from './context/released';
import { superseded } from './context/superseded';
import { evolveThread, withUnannouncedStop } from './evolve-thread';
import { plainReply } from './messages';
import { bytesOf, claimsIn, digestOf } from './state';
import type { Conversation, PastTurn, QueuedMessage, Thread } from './state';

export function receive(before: Conversation, event: ThreadlogEvent<'MessageReceived'>): Conversation {
  const { data, version } = event;
  const { content, files, replaces, page_message_id: pageId } = data;
  const turnId = event.turnid ?? event.id;
  const replaced = replaces === undefined ? undefined : before.messages.get(replaces);
  const conversation = replaced ? supersedeFrom(before, replaced.version, event.userid) : before;
  const isRewritten = (data.on_message ?? 'passed') !== 'passed';
  const known = {
    turnId,
    version,
    contentDigest: digestOf(data.reply ?? content),
    files,
    replaces,
    isRewritten,
  };
  const { queue, queuedBytes, messages, pageTurns } = conversation;
  return {
    ...conversation,
    queue: queue.push({ ...data, turnId, version }),
    queuedBytes: queuedBytes + bytesOf(data),
    messages: messages.set(turnId, known),
    lastMessage: known,
    lastClaims: claimsIn(data) ?? conversation.lastClaims,
    pageTurns: pageId === undefined ? pageTurns : pageTurns.set(pageId, turnId),
  };
}

export function join(before: Conversation, event: ThreadlogEvent<'MessageJoined'>): Conversation {
  const { message_id: id } = event.data;
  const { thread, messages, heldTurns } = before;
  const known = messages.get(id);
  if (!known || !thread || thread.turnId !== event.turnid) return before;
  return {
    ...dequeue(before, id).rest,
    messages: messages.set(id, { ...known, joined: thread.turnId }),
    heldTurns: heldTurns.delete(id),
    thread: evolveThread(thread, event),
  };
}

/** The edit itself stops the thread and empties the queue, so no tool of a superseded turn can start after it. */
function supersedeFrom(conversation: Conversation, from: number, userId: string): Conversation {
  const { past, summaries, thread, queue, leaving, queuedBytes } = conversation;
  const first = past.findIndex(({ version }) => version >= from);
  // Only its outside loop can end a recorded message.
  const leaves = ({ version, external }: QueuedMessage) => version >= from && !external;
  const left = queue.filter(leaves);
  return {
    ...changingTurnsFrom(conversation, first < 0 ? past.size : first),
    past: past
      .map((turn) => (turn.version >= from ? superseded(turn) : turn))
      .concat(left.filter(({ job }) => job).map(unansweredReport)),
    summaries: first < 0 ? summaries : summaries.filter(({ turns }) => turns <= first),
    thread: thread?.message && thread.message.version >= from ? supersededThread(thread, userId) : thread,
    queue: queue
      .filterNot(leaves)
      .map((message) => (message.version >= from ? { ...message, isSuperseded: true } : message)),
    queuedBytes: left.reduce((bytes, message) => bytes - bytesOf(message), queuedBytes),
    leaving: leaving.concat(left.map(({ turnId }) => turnId)),
  };
}

/** A job reports only once, so the model must have that even though its turn is taken out of the queue. */
function unansweredReport({ version, content }: QueuedMessage): PastTurn {
  return superseded({ version, messages: [], effects: [], jobReport: content });
}

function supersededThread(thread: Thread, userId: string): Thread {
  return { ...withUnannouncedStop(thread, userId), isSuperseded: true };
}

export function dequeue(
  conversation: Conversation,
  turnId: string | undefined,
): { message?: QueuedMessage; rest: Conversation } {
  const { queue, queuedBytes } = conversation;
  const [place, message] = queue.findEntry((queued) => queued.turnId === turnId) ?? [];
  if (place === undefined || !message) return { rest: conversation };
  // Removing from any other place copies the list.
  const others = place === 0 ? queue.shift() : queue.remove(place);
  return {
    message,
    rest: { ...conversation, queue: others, queuedBytes: queuedBytes - bytesOf(message) },
  };
}

/** v1 kept no arguments, so the model is shown only what was said. */
export function withV1Row(
  conversation: Conversation,
  { data: { id, role, content }, version }: ThreadlogEvent<'V1RowImported'>,
): Conversation {
  const { past, messages } = conversation;
  if (role === 'user') {
    const known = { turnId: id, version, contentDigest: digestOf(content) };
    const turn = { version, messages: [{ role, text: content } as const], effects: [] };
    return { ...conversation, past: past.push(turn), messages: messages.set(id, known), lastMessage: known };
  }
  if (role !== 'assistant') return conversation;
  const last = past.last() ?? { version, messages: [], effects: [] };
  const answered = { ...last, messages: [...last.messages, plainReply(content)] };
  return { ...conversation, past: past.pop().push(answered) };
}
