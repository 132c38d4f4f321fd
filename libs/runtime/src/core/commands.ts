import { isSamePerson, mayDecide, mayOperate, maySee } from '@threadlog/events';
import type {
  Assign,
  CheckAgent,
  Draft,
  Refusal,
  ResolveGate,
  StopThread,
  WriteReply,
} from '@threadlog/events';
import { isSameJson } from '@threadlog/turn';
import { decideAssign, decideReply } from './assignment';
import { gateResolved, stopRequested } from './drafts';
import { ownerIn } from './identity';
import { decideResult } from './outside-calls';
import type { ResultCommand } from './outside-calls';
import { newPageOf } from './page-offer';
import type { Rules } from './rules';
import { decideSend, messageNamed, refusalByAgent } from './sending';
import type { JudgedMessage } from './sending';
import { actionsAtGates, isAlwaysApproved, isApproval, isHeld } from './state';
import type { ClosedGate, Conversation } from './state';

/** Undefined when the log already holds what the command asks for. */
export type Decision = Draft | Refusal | undefined;

/** What the config says about an approval, found out before anything is decided. */
export interface CheckedApproval {
  /** How the tool has changed since its gate opened. */
  outdated?: string;
  /** What the tool gets for the approver's edit. */
  editAsRead?: unknown;
}

type GateAnswer = ResolveGate & CheckedApproval;

export type Decidable =
  JudgedMessage | GateAnswer | StopThread | CheckAgent | ResultCommand | Assign | WriteReply;

const NOT_FOUND: Refusal = { refused: 'conversation_not_found', message: 'Thread not found.' };

const NOT_AN_OPERATOR: Refusal = {
  refused: 'forbidden',
  message:
    "Only an admin, or someone else of the tenant with one of the config's `operators` roles, may do this.",
};

const HELD: Refusal = {
  refused: 'thread_held',
  message:
    'The thread is held: the log lost its end, so this call may have run already. An operator must check that, and release the thread.',
};

export const outdatedGate = (change: string): Refusal => ({
  refused: 'gate_closed',
  message: `The call cannot be approved, and will not run: ${change}. The agent is told to make the call anew.`,
});

export function decide(conversation: Conversation, command: Decidable, rules: Rules, now: number): Decision {
  if (command.type === 'CheckAgent') return refusalByAgent(command, rules);
  const { owner, erased } = conversation;
  if (command.type === 'CallBack') return decideResult(conversation, command, now);
  if (!owner || erased) return NOT_FOUND;
  if (command.type === 'Assign' || command.type === 'WriteReply') {
    if (!mayOperate(command.caller, owner, rules.operators))
      return maySee(command.caller, owner) ? NOT_AN_OPERATOR : NOT_FOUND;
    return command.type === 'Assign'
      ? decideAssign(conversation, command, rules)
      : decideReply(conversation, command);
  }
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
    case 'SupplyResult':
      return decideResult(conversation, command, now);
  }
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

function decideGate(conversation: Conversation, command: GateAnswer, now: number): Decision {
  const refusal = refusalByApprovers(conversation, command);
  if (refusal) return refusal;
  const { gateId, resolution, reason, caller } = command;
  const edited = isApproval(resolution) ? command.arguments : undefined;
  const closed = conversation.closedGates.get(gateId);
  if (closed?.outdated) return outdatedGate(closed.outdated);
  if (closed) {
    const how = howItClosedOtherwise(conversation, closed, resolution, edited);
    return how === undefined ? undefined : { refused: 'gate_closed', message: `The gate is closed: ${how}.` };
  }

  const { thread } = conversation;
  const action = actionAtGate(conversation, gateId);
  if (!thread || !action) return { refused: 'gate_not_found', message: 'request_id names no gate.' };
  if (thread.stopRequestedBy !== undefined) {
    return { refused: 'gate_closed', message: 'The gate is closed: its thread was stopped.' };
  }
  if (now >= action.gate.expiresAt)
    return { refused: 'gate_closed', message: 'The gate is closed: expired.' };
  if (isApproval(resolution) && isHeld(conversation)) return HELD;
  const { outdated, editAsRead = edited } = command;
  if (outdated) return gateResolved(thread, action, { resolution: 'cancelled', resolved_by: null, outdated });
  const edit = { arguments: editAsRead, sent_arguments: isSameJson(editAsRead, edited) ? undefined : edited };
  const answer = {
    resolution,
    resolved_by: caller.userId,
    reason,
    new_page: newPageOf(thread, command.offer),
  };
  return gateResolved(thread, action, { ...answer, ...edit });
}

/** Undefined if all that this answer asks for holds already. */
function howItClosedOtherwise(
  conversation: Conversation,
  closed: ClosedGate,
  resolution: ResolveGate['resolution'],
  edited: unknown,
): string | undefined {
  if (!isApproval(resolution))
    return closed.resolution === 'denied' || closed.resolution === resolution ? undefined : closed.resolution;
  if (!isApproval(closed.resolution)) return closed.resolution;
  if (!isSameJson(closed.sent_arguments ?? closed.arguments, edited)) return 'approved with other arguments';
  const addsAlways = resolution === 'approved_always' && closed.resolution !== 'approved_always';
  return addsAlways && !isAlwaysApproved(conversation, closed.approvalKey)
    ? 'approved for this call only, so "always" was not recorded'
    : undefined;
}

function decideStop(conversation: Conversation, { caller, atVersion, turnId: named }: StopThread): Decision {
  const { thread, queue } = conversation;
  const message = named === undefined ? undefined : messageNamed(conversation, named);
  const turnId = message?.joined ?? message?.turnId;
  if (named !== undefined && turnId === undefined)
    return { refused: 'turn_not_found', message: 'turn_id names no turn of this conversation.' };
  // Only its outside loop can end a recorded message.
  if (queue.some((queued) => queued.turnId === turnId && !queued.external))
    return { type: 'MessageWithdrawn', turnid: turnId, data: { withdrawn_by: caller.userId } };
  if (!thread || thread.stopRequestedBy !== undefined) return undefined;
  // A message that was waiting when the caller looked has its ThreadStarted directly after.
  const isMeant = turnId === undefined ? thread.startVersion <= atVersion + 1 : thread.turnId === turnId;
  return isMeant ? stopRequested(thread, caller.userId) : undefined;
}
