import { randomUUID } from 'node:crypto';
import { Controller } from '@nestjs/common';
import { openGates } from '@threadlog/history';
import { Gates } from '../conversations/gates';
import { Tables } from '../conversations/tables';
import { listing } from '../http/paging';
import { Route } from '../http/route';
import type { Input } from '../http/route';
import { pendingGate } from './present';

const RESOLUTIONS = { approve: 'approved', always: 'approved_always', deny: 'denied' } as const;

@Controller()
export class GatesController {
  constructor(
    private readonly gates: Gates,
    private readonly tables: Tables,
  ) {}

  @Route('GET /api/gates', 'The open gates, oldest first', { takes: 'GatesQuery', gives: 'PendingGates' })
  async list({ caller, fields }: Input<'GatesQuery'>) {
    const scope = { userId: caller.admin ? undefined : caller.userId, conversationId: fields.thread_id };
    if (scope.conversationId) await this.tables.head(caller, scope.conversationId);
    const find = (page: { limit: number }) => this.tables.read((db) => openGates(db, { ...scope, ...page }));
    return listing(fields, find, pendingGate);
  }

  @Route('POST /api/chat/approval', 'Approve or deny a call', {
    takes: 'ApprovalDto',
    gives: 'Accepted',
    status: 202,
  })
  async approval({ caller, fields }: Input<'ApprovalDto'>) {
    const { request_id: gateId, thread_id: conversationId, action } = fields;
    await this.gates.resolve(caller, { gateId, conversationId, resolution: RESOLUTIONS[action] });
    return { message_id: randomUUID(), status: 'accepted' as const };
  }

  @Route('POST /api/chat/gate/resolve', 'Resolve a gate, with edited arguments if any', {
    takes: 'ResolveGateDto',
    gives: 'Resolved',
  })
  async resolve({ caller, fields }: Input<'ResolveGateDto'>) {
    const { request_id: gateId, thread_id: conversationId, always } = fields;
    // v1's page sends `always` with denials too, where it means nothing.
    const resolution = fields.resolution === 'approved' && always ? 'approved_always' : fields.resolution;
    await this.gates.resolve(caller, { gateId, conversationId, resolution, arguments: fields.arguments });
    return { success: true as const, message: `Gate ${fields.resolution}.` };
  }
}
