import { HttpException, Injectable, NotFoundException } from '@nestjs/common';
import { EventLog, isTombstone } from '@threadlog/event-log';
import type { StoredEvent } from '@threadlog/event-log';
import { deriveId } from '@threadlog/events';
import type { Caller } from '@threadlog/events';
import { HistoryDatabase, placeUpTo, turnOfGate } from '@threadlog/history';
import { RateLimit } from '../auth/rate-limit';
import { Conversations, REQUEST_PATIENCE } from '../conversations/conversations';
import { Engines } from '../conversations/engines';
import { PastEvents } from '../conversations/past-events';
import { ProjectionWaiter } from '../conversations/projection-waiter';
import { ConversationFeeds } from '../streams/conversation-feeds';
import type { StreamBody } from '../streams/event-stream';
import { respond } from './ui-reply';
import type { Reply } from './ui-reply';
import { readLastMessage } from './ui-request';
import type { Approvals, UiChatDto } from './ui-request';

const conversationIdOf =
  ({ userId }: Caller, chatId: string) =>
  (generation: number) =>
    deriveId('ai-sdk', userId, chatId, generation);

/** `useChat`'s requests. A response ends with its turn, or when the turn waits for approvals. */
@Injectable()
export class UiChats {
  constructor(
    private readonly conversations: Conversations,
    private readonly feeds: ConversationFeeds,
    private readonly engines: Engines,
    private readonly past: PastEvents,
    private readonly projection: ProjectionWaiter,
    private readonly database: HistoryDatabase,
    private readonly log: EventLog,
    private readonly rateLimit: RateLimit,
  ) {}

  async post(caller: Caller, body: UiChatDto, stream: AbortController): Promise<StreamBody> {
    const last = readLastMessage(body);
    if ('answers' in last) return respond(await this.answer(caller, body.id, last, stream));

    this.rateLimit.take(caller, 'message');
    const { id, content } = last;
    const { conversationId } = await this.conversations.lasting(
      caller.userId,
      conversationIdOf(caller, body.id),
      'thread',
    );
    // An edited message keeps its id, and is a new turn.
    const idempotencyKey =
      id === undefined || body.trigger === 'regenerate-message' ? undefined : deriveId(id, content);
    const sent = await this.feeds.send(
      caller,
      { conversationId, content, agent: body.agent, idempotencyKey },
      stream,
    );
    return respond({ conversationId, ...sent });
  }

  /** The chat's last turn from its start, if it has not ended. */
  async resume(caller: Caller, chatId: string, stream: AbortController): Promise<StreamBody | undefined> {
    const head = await this.headOf(caller, chatId);
    const turn =
      head && (await this.database.read((db) => placeUpTo(db, head.conversationId, head.event.version)));
    if (!turn || !['queued', 'running', 'paused'].includes(turn.state)) return undefined;
    return respond(await this.replay(caller, head.conversationId, turn.id, stream));
  }

  private async answer(
    caller: Caller,
    chatId: string,
    { answers, knownGates }: Approvals,
    stream: AbortController,
  ): Promise<Reply> {
    const head = await this.headOf(caller, chatId);
    const turnId =
      head &&
      (await this.database.read((db) => turnOfGate(db, head.conversationId, answers[0]?.gateId ?? '')));
    if (!turnId) throw new NotFoundException('The approval names no gate of this chat.');
    const { conversationId } = head;
    for (const { gateId, approved } of answers) {
      const resolution = approved ? 'approved' : 'denied';
      await this.engines
        .send({ type: 'ResolveGate', conversationId, caller, gateId, resolution })
        .catch((error: unknown) => {
          // It expired or was answered elsewhere. The stream shows what came of it.
          if (!(error instanceof HttpException && error.getStatus() === 409)) throw error;
        });
    }
    return { ...(await this.replay(caller, conversationId, turnId, stream)), knownGates };
  }

  private async replay(
    caller: Caller,
    conversationId: string,
    turnId: string,
    stream: AbortController,
  ): Promise<Reply> {
    const feed = await this.feeds.open(caller, conversationId, stream);
    const items = feed.after(await this.past.startOfTurn(feed.head, turnId));
    return { conversationId, turnId, items, pastUpTo: feed.head.event.version };
  }

  /** The head of a chat that exists, once the tables have it. */
  private async headOf(caller: Caller, chatId: string): Promise<StoredEvent | undefined> {
    for (let generation = 0; ; generation++) {
      const head = await this.log.head(conversationIdOf(caller, chatId)(generation), REQUEST_PATIENCE);
      if (!head) return undefined;
      if (isTombstone(head) || head.event.userid !== caller.userId) continue;
      await this.projection.reach(head);
      return head;
    }
  }
}
