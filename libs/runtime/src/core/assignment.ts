// Who has a conversation: the agent that it was last handed to, or a person.
import { isDeepStrictEqual } from 'node:util';
import { HUMAN, LIMITS, NO_TOTALS } from '@threadlog/events';
import type { Assign, Draft, Refusal, ThreadlogEvent, WriteReply } from '@threadlog/events';
import { changeRun } from './change-thread';
import { withUnannouncedStop } from './evolve-thread';
import type { Rules } from './rules';
import { fullQueue, ID_REUSED, unknownAgent } from './sending';
import { actionsOf, claimsIn, digestOf, hasOpenCalls } from './state';
import type { Action, Conversation, QueuedMessage, Run, Thread } from './state';
import { startClock } from './time-limit';

export function evolveAssignment(
  conversation: Conversation,
  { data: { to, assigned_by }, version, time }: ThreadlogEvent<'ConversationAssigned'>,
): Conversation {
  const { thread, assignment: before, agents } = conversation;
  const isWithPerson = to === HUMAN;
  const claims = assigned_by === undefined ? thread?.endUser : undefined;
  const assignment = isWithPerson
    ? { version, ...before, isWithPerson }
    : { isWithPerson, agent: to, version, claims };
  const assigned = { ...conversation, assignment };
  if (!thread) return assigned;
  if (assigned_by === undefined)
    return { ...assigned, agents: agents.add(to), thread: handOver(thread, to, time) };
  // The assignment itself stops the thread, so that no model answers and no tool starts after it.
  return isWithPerson && !thread.isWithPerson
    ? { ...assigned, thread: withUnannouncedStop(thread, assigned_by) }
    : assigned;
}

/** The thread's own run goes on as another agent, or ends for a person. */
function handOver(thread: Thread, to: string, time: string): Thread {
  const isWithPerson = to === HUMAN;
  return changeRun({ ...thread, isWithPerson }, thread.runs[0].executionId, ({ steps, handedOver }) => ({
    dueHandoff: undefined,
    handedOver: { count: (handedOver?.count ?? 0) + 1, steps: steps.length },
    totals: NO_TOTALS,
    ...(!isWithPerson && { agent: to, chain: [to], clock: startClock(time) }),
  }));
}

export const isForPerson = ({ assignment }: Conversation, { reply }: QueuedMessage) =>
  reply !== undefined || assignment?.isWithPerson === true;

type Addressed = Pick<
  QueuedMessage,
  'agent' | 'version' | 'roles' | 'context' | 'names_agent' | 'mission_chain'
>;

/** A message follows a handoff that came after it, but only to an agent that is known to be open to its sender. */
export function agentOfQueued({ assignment }: Conversation, message: Addressed): string | undefined {
  const { agent, version, names_agent, mission_chain } = message;
  if (!assignment?.agent || assignment.version < version || names_agent || mission_chain) return agent;
  const claims = claimsIn(message);
  return !claims || isDeepStrictEqual(claims, assignment.claims) ? assignment.agent : agent;
}

export function handingOver(thread: Thread): Draft | undefined {
  const [own] = thread.runs;
  if (!own.dueHandoff || hasOpenCalls(own)) return undefined;
  const data = { to: own.dueHandoff.to, call_id: own.dueHandoff.callId };
  return { type: 'ConversationAssigned', turnid: thread.turnId, data };
}

/** A person ends any circle, so one may always be asked for. A member has only a task, and no conversation to give. */
export const mayHandOver = ({ parentCallId, handedOver }: Run, to: string) =>
  !parentCallId && (to === HUMAN || (handedOver?.count ?? 0) < LIMITS.handoffs);

export function whyNoHandoff(thread: Thread, { call }: Action): string | undefined {
  const step = thread.runs[0].steps.at(-1);
  const rival = actionsOf(thread, step ?? { calls: [] }).find(
    (other) =>
      other.handoff !== undefined && other.call !== call && !(other.result && 'error' in other.result),
  );
  return rival && `the conversation already goes to "${rival.handoff}"`;
}

export function decideAssign(
  { assignment }: Conversation,
  { agent, caller }: Assign,
  rules: Rules,
): Draft | Refusal | undefined {
  const current = assignment?.isWithPerson ? HUMAN : assignment?.agent;
  const refusal = agent === undefined ? undefined : unknownAgent(agent, caller, rules);
  if (refusal || current === (agent ?? HUMAN)) return refusal;
  return {
    type: 'ConversationAssigned',
    data: { to: agent ?? HUMAN, assigned_by: caller.userId },
  };
}

/** A reply is a turn of its own, which takes its place in the queue. */
export function decideReply(
  conversation: Conversation,
  { messageId, content, caller }: WriteReply,
): Draft | Refusal | undefined {
  const earlier = conversation.messages.get(messageId);
  if (earlier) return earlier.contentDigest === digestOf(content) ? undefined : ID_REUSED;
  if (!conversation.assignment?.isWithPerson)
    return {
      refused: 'not_with_person',
      message: 'An agent has this conversation. Assign it to "human" first.',
    };
  const data = { content: '', reply: content, sent_by: caller.userId, agent: HUMAN };
  return fullQueue(conversation, data) ?? { type: 'MessageReceived', turnid: messageId, data };
}
