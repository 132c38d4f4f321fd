import { Controller, Res } from '@nestjs/common';
import { ApiResponse } from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import { eraseConversation, NatsLog } from '@threadlog/log-nats';
import { isSamePerson, ownerOf } from '@threadlog/events';
import type { Caller } from '@threadlog/events';
import { Conversations, REQUEST_PATIENCE, threadNotFound } from '../conversations/conversations';
import { Tables } from '../conversations/tables';
import { Route } from '../http/route';
import type { Input } from '../http/route';

@Controller()
export class ErasureController {
  constructor(
    private readonly log: NatsLog,
    private readonly conversations: Conversations,
    private readonly tables: Tables,
  ) {}

  /** Needs neither an engine nor the database. */
  @Route(
    'DELETE /api/conversations/:id',
    'Erase a conversation for good; for an end user, only hide it from them',
    {
      status: 204,
    },
  )
  @ApiResponse({ status: 202, description: 'The log has it; the tables will follow.' })
  async erase({ caller, id }: Input, @Res({ passthrough: true }) reply: FastifyReply): Promise<void> {
    const last = await (caller.endUser ? this.conversations.hide(caller, id) : this.eraseFromLog(caller, id));
    await this.tables.reach(last).catch(() => void reply.status(202));
  }

  private async eraseFromLog(caller: Caller, id: string) {
    // A tombstone names the owner too, who can therefore ask again after an answer was lost.
    const last = await this.log.lastEntry(id, REQUEST_PATIENCE);
    const isOwner = last !== undefined && 'event' in last && isSamePerson(ownerOf(last.event), caller);
    const tombstone =
      (caller.admin || isOwner) && (await eraseConversation(this.log, id, 'gateway', REQUEST_PATIENCE));
    if (!tombstone) throw threadNotFound();
    return tombstone;
  }
}
