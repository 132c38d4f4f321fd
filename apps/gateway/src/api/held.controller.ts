import { Controller, ForbiddenException } from '@nestjs/common';
import type { Caller } from '@threadlog/events';
import { asSql, describeHeld } from '@threadlog/history';
import { heldConversations, NatsLog, releaseHold } from '@threadlog/log-nats';
import { Conversations } from '../conversations/conversations';
import { Tables } from '../conversations/tables';
import { DEFAULT_LIMIT, takePage } from '../http/paging';
import { Route } from '../http/route';
import type { Input } from '../http/route';
import { readId } from '../http/validation';

function requireAdmin({ admin }: Caller): void {
  if (!admin) throw new ForbiddenException('Only an admin may list or release held conversations.');
}

/** Turns that were open when the log lost events. A person checks what they ran before they go on. */
@Controller()
export class HeldController {
  constructor(
    private readonly conversations: Conversations,
    private readonly tables: Tables,
    private readonly log: NatsLog,
  ) {}

  @Route('GET /api/held', 'For an admin: the conversations with held turns, and the calls that ran in them', {
    takes: 'PageQuery',
    gives: 'HeldConversations',
  })
  async list({ caller, fields: { cursor, limit = DEFAULT_LIMIT } }: Input<'PageQuery'>) {
    requireAdmin(caller);
    const after = cursor === undefined ? undefined : readId(cursor, 'cursor');
    const { items, hasMore } = await takePage(this.described(after), limit);
    return { items, next_cursor: (hasMore && items.at(-1)?.conversation_id) || null };
  }

  @Route('POST /api/conversations/:id/release', "For an admin: let a conversation's held turns go on", {
    gives: 'Count',
  })
  async release({ caller, id }: Input) {
    requireAdmin(caller);
    await this.conversations.head(caller, id);
    return { count: Number(await releaseHold(this.log, id, 'gateway')) };
  }

  private async *described(after?: string) {
    for await (const held of heldConversations(this.log, after))
      yield await this.tables.read((db) => describeHeld(held, asSql(db)));
  }
}
