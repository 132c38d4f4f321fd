import { Controller, ForbiddenException, NotFoundException } from '@nestjs/common';
import type { Shape } from '@threadlog/api';
import type { Caller } from '@threadlog/events';
import { conversationSummary, findConversations, turnNamed } from '@threadlog/history';
import type { FoundConversation } from '@threadlog/history';
import { RateLimit } from '../auth/rate-limit';
import { Conversations, threadNotFound } from '../conversations/conversations';
import { Messages } from '../conversations/messages';
import { Tables } from '../conversations/tables';
import { uploadsIn } from '../conversations/uploads';
import { DEFAULT_LIMIT, readCursor, writeCursor } from '../http/paging';
import { Route } from '../http/route';
import type { Input } from '../http/route';
import { readId } from '../http/validation';
import { toThread } from './present';

@Controller()
export class ConversationsController {
  constructor(
    private readonly conversations: Conversations,
    private readonly messages: Messages,
    private readonly tables: Tables,
    private readonly rateLimit: RateLimit,
  ) {}

  @Route('GET /api/conversations', 'List or search conversations, most recently active first', {
    takes: 'ConversationsQuery',
    gives: 'Conversations',
  })
  async list({ caller, fields }: Input<'ConversationsQuery'>) {
    const { q: text, cursor, limit = DEFAULT_LIMIT } = fields;
    const after = cursor === undefined ? undefined : readCursor(cursor);
    const search = { ...scopeOf(caller, fields), text, after, limit: limit + 1 };
    const found = await this.tables.snapshot((db) => findConversations(db, search));
    const last = found.length > limit ? found[limit - 1] : undefined;
    return {
      items: found.slice(0, limit).map(listed),
      next_cursor: last ? writeCursor({ time: last.last_activity, id: last.id }) : null,
    };
  }

  @Route('POST /api/conversations', 'Start a conversation with its first message', {
    takes: 'FirstMessageDto',
    gives: 'Fired',
    status: 202,
    header: 'idempotency-key',
  })
  async start({ caller, fields, idempotencyKey, trace }: Input<'FirstMessageDto'>) {
    this.rateLimit.take(caller, 'message');
    const message = { ...fields, uploads: uploadsIn(fields), idempotencyKey, trace };
    const { conversationId, messageId } = await this.messages.sendFirst(caller, message);
    return { thread_id: conversationId, message_id: messageId, status: 'accepted' as const };
  }

  @Route('PATCH /api/conversations/:id', "Set a conversation's title", {
    takes: 'RenameDto',
    gives: 'Thread',
  })
  async rename({ caller, id, fields: { title } }: Input<'RenameDto'>) {
    this.rateLimit.take(caller, 'note');
    const data = { title, renamed_by: caller.userId };
    await this.tables.reach(
      await this.conversations.appendAtEnd(caller, id, { type: 'ConversationRenamed', data }),
    );
    const summary = await this.tables.read((db) => conversationSummary(db, id));
    if (!summary) throw threadNotFound();
    return toThread(summary);
  }

  @Route('PUT /api/conversations/:id/turns/:turnId/feedback', 'Rate a turn, in place of any earlier rating', {
    takes: 'FeedbackDto',
    gives: 'Feedback',
  })
  async rate({ caller, id, params, fields }: Input<'FeedbackDto'>) {
    const named = readId(params.turnId ?? '', 'turnId');
    this.rateLimit.take(caller, 'note');
    await this.tables.head(caller, id);
    const turn_id = await this.tables.read((db) => turnNamed(db, id, named));
    if (!turn_id) throw new NotFoundException('turnId names no turn of this conversation.');
    const feedback = { score: fields.score, comment: fields.comment?.trim() || undefined };
    const data = { turn_id, ...feedback, given_by: caller.userId };
    await this.conversations.appendAtEnd(caller, id, { type: 'FeedbackGiven', data });
    return feedback;
  }
}

function scopeOf(caller: Caller, { user, tenant }: Shape<'ConversationsQuery'>) {
  if (caller.admin) return { userId: user, tenant, withHidden: true };
  if ((user ?? caller.userId) !== caller.userId || (tenant ?? caller.tenant) !== caller.tenant)
    throw new ForbiddenException("Only an admin may list another user's conversations.");
  return { userId: caller.userId, tenant: caller.tenant ?? null, withHidden: false };
}

function listed(found: FoundConversation): Shape<'Conversation'> {
  const { user_id, tenant, hidden } = found;
  return { ...toThread(found), user_id, tenant: tenant ?? undefined, hidden: hidden || undefined };
}
