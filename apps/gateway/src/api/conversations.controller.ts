import { BadRequestException, Controller, ForbiddenException, Res, UseInterceptors } from '@nestjs/common';
import { ApiResponse } from '@nestjs/swagger';
import type { FastifyReply } from 'fastify';
import { runWaitOf } from '@threadlog/api';
import type { Shape } from '@threadlog/api';
import { HUMAN } from '@threadlog/events';
import type { Caller } from '@threadlog/events';
import { conversationSummary, findConversations, matchesIn, unansweredSince } from '@threadlog/history';
import type { ConversationSearch } from '@threadlog/history';
import { RateLimit } from '../auth/rate-limit';
import { Conversations, threadNotFound } from '../conversations/conversations';
import { Engines } from '../conversations/engines';
import { messageIn, Messages } from '../conversations/messages';
import { PastEvents } from '../conversations/past-events';
import { PausedTurns } from '../conversations/paused-turns';
import { Tables } from '../conversations/tables';
import { ConversationFeeds } from '../feeds/conversation-feeds';
import type { TurnFeed } from '../feeds/conversation-feeds';
import { DEFAULT_LIMIT, readCursor, writeCursor } from '../http/paging';
import { releaseBodyOf } from '../http/release-body';
import { Route } from '../http/route';
import type { Input } from '../http/route';
import { toConversation, toThread } from './present';
import { replyWith } from './run/run-reply';
import { waitForRest } from './run/wait-for-rest';
import { WaitingRequests } from './run/waiting-requests';

@Controller()
export class ConversationsController {
  constructor(
    private readonly conversations: Conversations,
    private readonly engines: Engines,
    private readonly messages: Messages,
    private readonly feeds: ConversationFeeds,
    private readonly past: PastEvents,
    private readonly paused: PausedTurns,
    private readonly tables: Tables,
    private readonly rateLimit: RateLimit,
  ) {}

  @Route('GET /api/conversations', 'List or search conversations, most recently active first', {
    takes: 'ConversationsQuery',
    gives: 'Conversations',
  })
  async list({ caller, fields }: Input<'ConversationsQuery'>) {
    const { q: text, assigned_to: assignedTo, cursor, limit = DEFAULT_LIMIT } = fields;
    const after = cursor === undefined ? undefined : readCursor(cursor);
    const asksForInbox = assignedTo === HUMAN && fields.user === undefined;
    const isInbox = asksForInbox && (await this.engines.isOperator(caller));
    const search = { ...scopeOf(caller, fields, isInbox), text, assignedTo, after, limit: limit + 1 };
    const { found, unanswered, matches } = await this.tables.snapshot(async (db) => {
      const found = await findConversations(db, search);
      return {
        found,
        unanswered: await unansweredSince(db, found),
        matches: await matchesIn(db, found.slice(0, limit), text ?? ''),
      };
    });
    const waits = await this.paused.waitsIn(found.slice(0, limit));
    const last = found.length > limit ? found[limit - 1] : undefined;
    return {
      items: found
        .slice(0, limit)
        .map((one) => ({
          ...toConversation(one, unanswered),
          hidden: one.hidden || undefined,
          waits_for: waits.get(one.id),
          match: matches.get(one.id),
        })),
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
    const message = { ...messageIn(fields), idempotencyKey, trace };
    const { conversationId, messageId } = await this.messages.sendFirst(caller, message);
    return { thread_id: conversationId, message_id: messageId, status: 'accepted' as const };
  }

  @Route('POST /api/run', 'Send a message, and wait until its turn has ended or is paused', {
    takes: 'RunDto',
    gives: 'RunResult',
    header: 'idempotency-key',
  })
  @ApiResponse({
    status: 202,
    description: 'The wait is over, and the turn goes on.',
    schema: { $ref: '#/components/schemas/RunResult' },
  })
  @UseInterceptors(WaitingRequests)
  async run(input: Input<'RunDto'>, @Res({ passthrough: true }) reply: FastifyReply) {
    const { caller, stream } = input;
    const deadline = Math.min(
      Date.now() + runWaitOf(input.fields.wait_ms),
      reply.request.tokenExpiresAt ?? Infinity,
    );
    const feed = await this.sendAndFollow(input);
    releaseBodyOf(reply.request);
    return replyWith(await waitForRest(feed, deadline, stream), caller, reply);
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

  private async sendAndFollow({
    caller,
    fields,
    idempotencyKey,
    trace,
    stream,
  }: Input<'RunDto'>): Promise<TurnFeed> {
    this.rateLimit.take(caller, 'message');
    const { thread_id: threadId, output: outputSchema } = fields;
    if (fields.replaces && !threadId) throw new BadRequestException('replaces needs a thread_id.');
    const message = { ...messageIn(fields), conversationId: threadId, outputSchema, idempotencyKey, trace };
    const { conversationId, messageId: turnId } = threadId
      ? { conversationId: threadId, ...(await this.messages.send(caller, message)) }
      : await this.messages.sendFirst(caller, message);
    // Opened after the send, so that its past has the message, and a wait of no time still shows the turn.
    const { head, after } = await this.feeds.open(caller, conversationId, stream);
    const items = after(await this.past.startBefore(turnId, head));
    return { conversationId, turnId, items, pastUpTo: head.event.version };
  }
}

type Scope = Pick<ConversationSearch, 'userId' | 'tenant' | 'withHidden' | 'exceptUserId'>;

function scopeOf(caller: Caller, { user, tenant }: Shape<'ConversationsQuery'>, isInbox: boolean): Scope {
  if (caller.admin) return { userId: user, tenant, withHidden: true };
  if ((user ?? caller.userId) !== caller.userId || (tenant ?? caller.tenant) !== caller.tenant)
    throw new ForbiddenException("Only an admin may list another user's conversations.");
  const inTenant = { tenant: caller.tenant ?? null, withHidden: false };
  return { ...inTenant, ...(isInbox ? { exceptUserId: caller.userId } : { userId: caller.userId }) };
}
