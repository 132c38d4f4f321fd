import { Controller, NotFoundException, Res } from '@nestjs/common';
import { ApiResponse } from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import { eraseConversation, EventLog } from '@threadlog/event-log';
import { REQUEST_PATIENCE } from '../conversations/conversations';
import { Tables } from '../conversations/tables';
import { Route } from '../http/route';
import type { Input } from '../http/route';

@Controller()
export class ErasureController {
  constructor(
    private readonly log: EventLog,
    private readonly tables: Tables,
  ) {}

  /** Needs neither an engine nor the database. */
  @Route('DELETE /api/conversations/:id', 'Erase a conversation from the log and the tables, for good', {
    status: 204,
  })
  @ApiResponse({ status: 202, description: 'It is gone from the log; the tables will follow.' })
  async erase({ caller, id }: Input, @Res({ passthrough: true }) reply: FastifyReply): Promise<void> {
    // A tombstone names the owner too, who can therefore ask again after an answer was lost.
    const last = await this.log.lastEntry(id, REQUEST_PATIENCE);
    const isOwner = last !== undefined && 'event' in last && last.event.userid === caller.userId;
    const tombstone =
      (caller.admin || isOwner) && (await eraseConversation(this.log, id, 'gateway', REQUEST_PATIENCE));
    if (!tombstone) throw new NotFoundException('Thread not found.');
    await this.tables.reach(tombstone).catch(() => void reply.status(202));
  }
}
