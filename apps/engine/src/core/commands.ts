import { isDeepStrictEqual } from 'node:util';
import { fitsInQueue, isSamePerson, mayDecide, maySee, QUEUE_IS_FULL } from '@threadlog/events';
import type {
  Caller,
  Command,
  Draft,
  EventData,
  Refusal,
  ResolveGate,
  SendMessage,
  StopThread,
} from '@threadlog/events';
import { gateResolved } from './drafts';
import { ownerIn } from './identity';
import type { Rules } from './rules';
import { actionsAtGates, bytesOf, isApproval } from './state';
import type { Conversation } from './state';

/** Undefined when the log already holds what the command asks for. */
export type Decision = Draft | Refusal | undefined;

const NOT_FOUND: Refusal = { refused: 'conversation_not_found', message: 'Thread not found.' };

export function decide(conversation: Conversation, command: Command, rules: Rules, now: number): Decision {
  if (command.type === 'CheckAgent')
    return unknownAgent(command.agent ?? rules.defaultAgent, command.caller, rules);
  const { owner, erased } = conversation;
  if (!owner || erased) return NOT_FOUND;
  // An approver may answer a gate of a conversation that they cannot otherwise reach.
  const isApprover =
    command.type === 'ResolveGate' &&
    mayDecide(command.caller, owner, approversOf(conversation, command.gateId));
  if (!isApprover && !maySee(command.caller, owner)) return NOT_FOUND;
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
  const { caller, messageId, content, tools, missionChain, agent = rules.defaultAgent } = command;
  const earlier = conversation.messages.get(messageId);
  if (earlier === content) return undefined;
  if (earlier !== undefined) {
    return { refused: 'message_id_reused', message: 'Idempotency-Key was already used for another message.' };
  }
  const data = { content, agent, tools, mission_chain: missionChain, ...caller.endUser };
  const refusal = unknownAgent(agent, caller, rules) ?? fullQueue(conversation, data);
  return refusal ?? { type: 'MessageReceived', turnid: messageId, data };
}

function unknownAgent(agent: string, { endUser }: Caller, { agents }: Rules): Refusal | undefined {
  if (agents.has(agent)) return undefined;
  const choices = endUser ? 'those that GET /api/agents lists' : [...agents.keys()].join(', ');
  return { refused: 'unknown_agent', message: `agent must be one of: ${choices}.` };
}

function fullQueue(
  { queue, queuedBytes }: Conversation,
  message: EventData<'MessageReceived'>,
): Refusal | undefined {
  if (fitsInQueue(queue.size + 1, queuedBytes + bytesOf(message))) return undefined;
  return { refused: 'queue_full', message: `${QUEUE_IS_FULL}.` };
}

export function actionAtGate({ thread }: Conversation, gateId: string) {
  return thread && actionsAtGates(thread).find(({ gate }) => gate.id === gateId);
}

function approversOf(conversation: Conversation, gateId: string): string[] | undefined {
  return (conversation.closedGates.get(gateId) ?? actionAtGate(conversation, gateId)?.gate)?.approvers;
}

function refusalByApprovers(conversation: Conversation, command: ResolveGate): Refusal | undefined {
  const approvers = approversOf(conversation, command.gateId);
  if (!approvers) return undefined;
  if (isSamePerson(command.caller, ownerIn(conversation))) {
    const message = `This call waits for someone else, with the role ${approvers.join(' or ')}. A conversation's owner cannot decide it.`;
    return { refused: 'forbidden', message };
  }
  if (command.resolution !== 'approved_always') return undefined;
  return { refused: 'always_not_offered', message: '"always" is not offered for a call that has approvers.' };
}

function decideGate(conversation: Conversation, command: ResolveGate, now: number): Decision {
  const refusal = refusalByApprovers(conversation, command);
  if (refusal) return refusal;
  const { gateId, resolution, reason, caller } = command;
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
  return gateResolved(thread, action, { resolution, resolved_by: caller.userId, arguments: edited, reason });
}

function decideStop({ thread }: Conversation, { caller, atVersion }: StopThread): Decision {
  // A message that was waiting when the caller looked has its ThreadStarted directly after.
  if (!thread || thread.stopRequestedBy !== undefined || thread.startVersion > atVersion + 1)
    return undefined;
  return { type: 'ThreadStopRequested', turnid: thread.turnId, data: { requested_by: caller.userId } };
}
