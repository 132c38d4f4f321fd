import { randomUUID } from 'node:crypto';
import { Controller } from '@nestjs/common';
import type { EntityManager } from 'typeorm';
import { mayDecide, maySee, ownerOf } from '@threadlog/events';
import type { Caller, Owner } from '@threadlog/events';
import { openGates, ownedOrDecidedBy, rowsWhere, withBackgrounds, withHeads } from '@threadlog/history';
import type { GateRow } from '@threadlog/history';
import { Always } from '../conversations/always';
import { Conversations, NO_THREAD } from '../conversations/conversations';
import { GateClosings } from '../conversations/gate-closings';
import { GateRefusals } from '../conversations/gate-refusals';
import { Gates } from '../conversations/gates';
import { Tables } from '../conversations/tables';
import { listing } from '../http/paging';
import { Route } from '../http/route';
import type { Input } from '../http/route';
import { readId } from '../http/validation';
import { closingOf, decisionOf, listedGate } from './present-gates';

const RESOLUTIONS = { approve: 'approved', always: 'approved_always', deny: 'denied' } as const;

const described = async (db: EntityManager, gates: GateRow[]) =>
  withBackgrounds(db, await withHeads(db, gates));

@Controller()
export class GatesController {
  constructor(
    private readonly conversations: Conversations,
    private readonly gates: Gates,
    private readonly closings: GateClosings,
    private readonly refusals: GateRefusals,
    private readonly always: Always,
    private readonly tables: Tables,
  ) {}

  @Route('GET /api/gates', "The caller's own open gates and those that they may decide, oldest first", {
    takes: 'GatesQuery',
    gives: 'PendingGates',
  })
  async list({ caller, fields }: Input<'GatesQuery'>) {
    const { thread_id: conversationId, named = false } = fields;
    const maySeeIt = conversationId === undefined || (await this.reach(caller, conversationId));
    const only = caller.admin ? undefined : ownedOrDecidedBy(caller);
    if (conversationId === undefined) this.refusals.logIfWithoutTenant(caller);
    const find = (page: { limit: number }) =>
      this.tables.snapshot(async (db) =>
        described(db, await openGates(db, { conversationId, only, ...page })),
      );
    const page = await listing(fields, find, (gate) => gate);
    const items = (await this.closings.stillOpen(page.items)).map((gate) => listedGate(gate, caller, named));
    // To an approver, a conversation exists only while it has a gate for them.
    if (!maySeeIt && items.length === 0 && fields.cursor === undefined)
      throw this.refusals.notFound(caller, NO_THREAD);
    return { ...page, items };
  }

  @Route('GET /api/gates/:id', 'One gate, and how it closed if it has', { gives: 'Gate' })
  async one({ caller, id }: Input) {
    const gate = await this.tables.find(async (db) => {
      const [found] = await described(db, await rowsWhere(db, 'gates', { id }).getMany());
      return found;
    });
    const mayRead = (owner: Owner) =>
      maySee(caller, owner) || mayDecide(caller, owner, gate?.approvers ?? undefined);
    const head = gate && (await this.conversations.headIf(gate.conversation_id, mayRead));
    if (!head) throw this.refusals.notFound(caller, 'Gate not found.');
    const closing = (await this.closings.of(gate, head)) ?? closingOf(gate);
    if (!closing) return listedGate(gate, caller);
    // An approver reads the conversation only while it waits for them.
    const decision = decisionOf(gate, closing, { caller, owner: ownerOf(head.event) });
    return { ...listedGate(gate, caller), messages: undefined, decision };
  }

  @Route('DELETE /api/conversations/:id/always/:gateId', 'Withdraw the "always" that was given at a gate', {
    gives: 'Count',
  })
  async withdrawAlways({ caller, id, params }: Input) {
    const gateId = readId(params.gateId ?? '', 'gateId');
    return { count: await this.always.withdraw(caller, id, gateId) };
  }

  @Route('POST /api/chat/approval', 'Approve or deny a call', {
    takes: 'ApprovalDto',
    gives: 'Accepted',
    status: 202,
  })
  async approval({ caller, fields }: Input<'ApprovalDto'>) {
    const { request_id: gateId, thread_id: conversationId, action, reason } = fields;
    await this.gates.resolve(caller, { gateId, conversationId, resolution: RESOLUTIONS[action], reason });
    return { message_id: randomUUID(), status: 'accepted' as const };
  }

  @Route('POST /api/chat/gate/resolve', 'Resolve a gate, with edited arguments if any', {
    takes: 'ResolveGateDto',
    gives: 'Resolved',
  })
  async resolve({ caller, fields }: Input<'ResolveGateDto'>) {
    const { request_id: gateId, thread_id: conversationId, always, reason } = fields;
    // v1's page sends `always` with denials too, where it means nothing.
    const resolution = fields.resolution === 'approved' && always ? 'approved_always' : fields.resolution;
    await this.gates.resolve(caller, {
      gateId,
      conversationId,
      resolution,
      arguments: fields.arguments,
      reason,
    });
    return { success: true as const, message: `Gate ${fields.resolution}.` };
  }

  /** Waits for the tables to have a conversation. False if the caller can at most be an approver in it. */
  private async reach(caller: Caller, conversationId: string): Promise<boolean> {
    const head = await this.conversations.headForColleagues(caller, conversationId);
    if (!head) throw this.refusals.notFound(caller, NO_THREAD);
    await this.tables.reach(head);
    return maySee(caller, ownerOf(head.event));
  }
}
