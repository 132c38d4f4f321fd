import { Injectable, NotFoundException, PayloadTooLargeException } from '@nestjs/common';
import { LIMITS } from '@threadlog/events';
import type { Caller, ResolveGate } from '@threadlog/events';
import { conversationOfGate, HistoryDatabase, openGates } from '@threadlog/history';
import { Conversations } from '../conversations/conversations';
import { Engines } from '../conversations/engines';
import { ProjectionWaiter } from '../conversations/projection-waiter';
import { listing } from '../http/paging';
import type { GateDto, GatesQuery } from './gates.dto';
import { pendingGate } from './pending-gate';

@Injectable()
export class Gates {
  constructor(
    private readonly conversations: Conversations,
    private readonly projection: ProjectionWaiter,
    private readonly database: HistoryDatabase,
    private readonly engines: Engines,
  ) {}

  async list(caller: Caller, query: GatesQuery) {
    const conversationId = query.thread_id?.toLowerCase();
    if (conversationId) await this.projection.reach(await this.conversations.head(caller, conversationId));
    const userId = caller.admin ? undefined : caller.userId;
    const find = (page: { limit: number }) =>
      this.database.read((db) => openGates(db, { userId, conversationId, ...page }));
    return listing(query, find, pendingGate);
  }

  async resolve(
    caller: Caller,
    gate: GateDto,
    resolution: ResolveGate['resolution'],
    edited?: object,
  ): Promise<void> {
    if (edited && Buffer.byteLength(JSON.stringify(edited)) > LIMITS.argumentsBytes) {
      throw new PayloadTooLargeException(
        `arguments is over the limit of 1 MiB (${LIMITS.argumentsBytes} bytes).`,
      );
    }
    const gateId = gate.request_id.toLowerCase();
    const conversationId = gate.thread_id?.toLowerCase() ?? (await this.locate(gateId));
    await this.engines.send({
      type: 'ResolveGate',
      conversationId,
      caller,
      gateId,
      resolution,
      arguments: edited,
    });
  }

  /** The table only says where to ask. The engine decides from the log. */
  private async locate(gateId: string): Promise<string> {
    const find = () => this.database.read((db) => conversationOfGate(db, gateId));
    const conversationId = (await find()) ?? (await this.projection.reachEnd().then(find));
    if (conversationId === undefined) throw new NotFoundException('request_id names no gate.');
    return conversationId;
  }
}
