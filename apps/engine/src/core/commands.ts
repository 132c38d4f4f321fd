import { isDeepStrictEqual } from 'node:util';
import { fitsInQueue, QUEUE_IS_FULL } from '@threadlog/events';
import type { Command, Draft, Refusal, ResolveGate, SendMessage, StopThread } from '@threadlog/events';
import { gateResolved } from './drafts';
import type { Rules } from './rules';
import { actionsAtGates, bytesOf, isApproval } from './state';
import type { Conversation } from './state';

/** Undefined when the log already holds what the command asks for. */
export type Decision = Draft | Refusal | undefined;

export function decide(conversation: Conversation, command: Command, rules: Rules, now: number): Decision {
  if (command.type === 'CheckAgent') return unknownAgent(command.agent, rules);
  const { userId, erased } = conversation;
  if (userId === undefined || erased || (userId !== command.caller.userId && !command.caller.admin)) {
    return { refused: 'conversation_not_found', message: 'Thread not found.' };
  }
  switch (command.type) {
    case 'SendMessage':
      return decideSend(conversation, command, rules);
    case 'ResolveGate':
      return decideGate(conversation, command, now);
    case 'StopThread':
      return decideStop(conversation, command);
  }
}

function decideSend(conversation: Conversation, command: SendMessage, rules: Rules): Decision {
  const { messageId, content, tools, missionChain, agent = rules.defaultAgent } = command;
  const earlier = conversation.messages.get(messageId);
  if (earlier === content) return undefined;
  if (earlier !== undefined) {
    return { refused: 'message_id_reused', message: 'Idempotency-Key was already used for another message.' };
  }
  return (
    unknownAgent(agent, rules) ??
    fullQueue(conversation, command) ?? {
      type: 'MessageReceived',
      turnid: messageId,
      data: { content, agent, tools, mission_chain: missionChain },
    }
  );
}

function unknownAgent(agent: string, { agents }: Rules): Refusal | undefined {
  if (agents.has(agent)) return undefined;
  return { refused: 'unknown_agent', message: `agent must be one of: ${[...agents.keys()].join(', ')}.` };
}

function fullQueue({ queue, queuedBytes }: Conversation, message: SendMessage): Refusal | undefined {
  if (fitsInQueue(queue.size + 1, queuedBytes + bytesOf(message))) return undefined;
  return { refused: 'queue_full', message: `${QUEUE_IS_FULL}.` };
}

export function actionAtGate({ thread }: Conversation, gateId: string) {
  return thread && actionsAtGates(thread).find(({ gate }) => gate.id === gateId);
}

function decideGate(conversation: Conversation, command: ResolveGate, now: number): Decision {
  const { gateId, resolution, caller } = command;
  const approves = isApproval(resolution);
  const edited = approves ? command.arguments : undefined;
  const closed = conversation.closedGates.get(gateId);
  if (closed) {
    const isRepeat = approves
      ? isApproval(closed.resolution) && isDeepStrictEqual(closed.arguments, edited)
      : closed.resolution === 'denied' || closed.resolution === resolution;
    if (isRepeat) return undefined;
    const how =
      approves && isApproval(closed.resolution) ? 'approved with other arguments' : closed.resolution;
    return { refused: 'gate_closed', message: `The gate is closed: ${how}.` };
  }

  const { thread } = conversation;
  const action = actionAtGate(conversation, gateId);
  if (!thread || !action) return { refused: 'gate_not_found', message: 'request_id names no gate.' };
  if (thread.stopRequestedBy !== undefined) {
    return { refused: 'gate_closed', message: 'The gate is closed: its thread was stopped.' };
  }
  if (now >= action.gate.expiresAt)
    return { refused: 'gate_closed', message: 'The gate is closed: expired.' };
  return gateResolved(thread, action, { resolution, resolved_by: caller.userId, arguments: edited });
}

function decideStop({ thread }: Conversation, { caller, atVersion }: StopThread): Decision {
  // A message that was waiting when the caller looked has its ThreadStarted directly after.
  if (!thread || thread.stopRequestedBy !== undefined || thread.startVersion > atVersion + 1)
    return undefined;
  return { type: 'ThreadStopRequested', turnid: thread.turnId, data: { requested_by: caller.userId } };
}
