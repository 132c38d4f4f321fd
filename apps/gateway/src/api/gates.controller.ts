import { randomUUID } from 'node:crypto';
import { Controller } from '@nestjs/common';
import { isColleague, maySee, ownerOf } from '@threadlog/events';
import type { Caller } from '@threadlog/events';
import { openGates, ownedOrDecidedBy, withBackgrounds } from '@threadlog/history';
import { Conversations, threadNotFound } from '../conversations/conversations';
import { Gates } from '../conversations/gates';
import { Tables } from '../conversations/tables';
import { listing } from '../http/paging';
import { Route } from '../http/route';
import type { Input } from '../http/route';
import { listedGate } from './present';

const RESOLUTIONS = { approve: 'approved', always: 'approved_always', deny: 'denied' } as const;

@Controller()
export class GatesController {
  constructor(
    private readonly conversations: Conversations,
    private readonly gates: Gates,
    private readonly tables: Tables,
  ) {}

  @Route('GET /api/gates', "The caller's own open gates and those that they may decide, oldest first", {
    takes: 'GatesQuery',
    gives: 'PendingGates',
  })
  async list({ caller, fields }: Input<'GatesQuery'>) {
    const { thread_id: conversationId } = fields;
    const maySeeIt = conversationId === undefined || (await this.reach(caller, conversationId));
    const only = caller.admin ? undefined : ownedOrDecidedBy(caller, caller.endUser?.roles ?? []);
    const find = (page: { limit: number }) =>
      this.tables.snapshot(async (db) =>
        withBackgrounds(db, await openGates(db, { conversationId, only, ...page })),
      );
    const gates = await listing(fields, find, (gate) => listedGate(gate, gate.background, caller));
    // To an approver, a conversation exists only while it has a gate for them.
    if (!maySeeIt && gates.items.length === 0 && fields.cursor === undefined) throw threadNotFound();
    return gates;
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
    const head = await this.conversations.headIf(
      conversationId,
      (owner) => maySee(caller, owner) || isColleague(caller, owner),
    );
    if (!head) throw threadNotFound();
    await this.tables.reach(head);
    return maySee(caller, ownerOf(head.event));
  }
}
