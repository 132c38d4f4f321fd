import { isDeepStrictEqual } from 'node:util';
import type { Shape } from '@threadlog/api';
import { mayDecide, maySee } from '@threadlog/events';
import type { Caller, EventData, Owner } from '@threadlog/events';
import { storableJson } from '@threadlog/history';
import type { AlwaysGate, GateBackground, GateRow, HeadRow, WithHead } from '@threadlog/history';
import { pendingGate } from './present';
import type { OpenGate } from './present';

/** Who looks, and at whose conversation. */
export interface Viewing {
  caller: Caller;
  owner: Owner;
}

export const ownerOfHead = ({ user_id, tenant, hidden }: HeadRow): Owner => ({
  userId: user_id,
  tenant: tenant ?? undefined,
  hidden,
});

export function offeredGate(gate: OpenGate, { caller, owner }: Viewing) {
  const may_decide = gate.approvers ? mayDecide(caller, owner, gate.approvers) : undefined;
  return { ...pendingGate(gate), may_decide };
}

export function listedGate(
  gate: WithHead<GateRow> & { background?: GateBackground },
  caller: Caller,
  isNamed = true,
): Shape<'ListedGate'> {
  if (!isNamed && !gate.background) return pendingGate(gate);
  const owner = ownerOfHead(gate.head);
  const messages = gate.background?.turns.flatMap(({ asked, answered }) => [
    ...(asked === null ? [] : [{ role: 'user' as const, content: asked }]),
    ...(answered ? [{ role: 'assistant' as const, content: answered }] : []),
  ]);
  const title = (isNamed && maySee(caller, owner) && gate.head.title) || undefined;
  return {
    ...offeredGate(gate, { caller, owner }),
    user_id: owner.userId,
    tenant: owner.tenant,
    title,
    messages,
  };
}

export type Closing = Pick<
  EventData<'GateResolved'>,
  'resolution' | 'resolved_by' | 'reason' | 'arguments' | 'outdated'
>;

export function decisionOf(gate: GateRow, closing: Closing, { caller, owner }: Viewing): Shape<'Decision'> {
  const edited = closing.arguments === undefined ? undefined : storableJson(closing.arguments);
  const isEdited =
    edited !== undefined && !isDeepStrictEqual(JSON.parse(edited), JSON.parse(gate.parameters));
  // Staff write a reason for the model and for each other, and not for the customer.
  const isApprover = gate.approvers !== null && mayDecide(caller, owner, gate.approvers);
  const mayReadReason = !caller.endUser || isApprover || closing.resolved_by === caller.userId;
  return {
    resolution: closing.resolution,
    resolved_by: closing.resolved_by,
    outdated: closing.outdated,
    reason: mayReadReason ? closing.reason : undefined,
    ...(isEdited && { asked_parameters: gate.parameters, edited_parameters: edited }),
  };
}

/** How a row says that its gate closed. It does not keep an edit. */
export function closingOf({ resolution, resolved_by, reason }: GateRow): Closing | undefined {
  return resolution ? { resolution, resolved_by, reason: reason ?? undefined } : undefined;
}

export function alwaysAllowed({ id, agent, tool_name, resolved_by }: AlwaysGate): Shape<'AlwaysAllowed'> {
  return { gate_id: id, agent, tool_name, allowed_by: resolved_by };
}
