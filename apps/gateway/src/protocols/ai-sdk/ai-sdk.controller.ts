import { Controller, NotFoundException } from '@nestjs/common';
import { EventLog } from '@threadlog/event-log';
import type { StoredEvent } from '@threadlog/event-log';
import { deriveId, personKey } from '@threadlog/events';
import type { Caller } from '@threadlog/events';
import { isOpenTurn, placeUpTo, rowsWhere } from '@threadlog/history';
import { RateLimit } from '../../auth/rate-limit';
import { Conversations, isOwnHead, REQUEST_PATIENCE } from '../../conversations/conversations';
import { Gates } from '../../conversations/gates';
import { PastEvents } from '../../conversations/past-events';
import { Tables } from '../../conversations/tables';
import { ConversationFeeds } from '../../feeds/conversation-feeds';
import { Route } from '../../http/route';
import type { Input } from '../../http/route';
import { respond } from './ui-reply';
import type { Reply } from './ui-reply';
import { readLastMessage } from './ui-request';
import type { Approvals } from './ui-request';

const conversationIdOf = (caller: Caller, chatId: string) => (generation: number) =>
  deriveId('ai-sdk', personKey(caller), chatId, generation);

/** `useChat`'s requests. A response ends with its turn, or when the turn waits for approvals. */
@Controller()
export class AiSdkController {
  constructor(
    private readonly conversations: Conversations,
    private readonly feeds: ConversationFeeds,
    private readonly gates: Gates,
    private readonly past: PastEvents,
    private readonly tables: Tables,
    private readonly log: EventLog,
    private readonly rateLimit: RateLimit,
  ) {}

  @Route(
    'POST /api/ai-sdk/chat',
    "Send useChat's message or approvals, and get the AI SDK's UI message stream",
    { takes: 'UiChatDto', streams: 'UiMessageChunk' },
  )
  async post({ caller, fields: { id: chatId, messages, trigger, agent }, stream }: Input<'UiChatDto'>) {
    const last = readLastMessage(messages);
    if ('answers' in last) return respond(await this.answer(caller, chatId, last, stream));

    this.rateLimit.take(caller, 'message');
    const { id, content } = last;
    const { conversationId } = await this.conversations.lasting(
      caller,
      conversationIdOf(caller, chatId),
      'thread',
    );
    // An edited message keeps its id, and is a new turn.
    const idempotencyKey =
      id === undefined || trigger === 'regenerate-message' ? undefined : deriveId(id, content);
    const sent = await this.feeds.send(caller, { conversationId, content, agent, idempotencyKey }, stream);
    return respond({ conversationId, ...sent });
  }

  @Route('GET /api/ai-sdk/chat/:id/stream', "Follow a chat's unfinished turn again; 204 if there is none", {
    streams: 'UiMessageChunk',
    takesAnyId: true,
  })
  async resume({ caller, id: chatId, stream }: Input) {
    const head = await this.headOf(caller, chatId);
    const turn =
      head && (await this.tables.read((db) => placeUpTo(db, head.conversationId, head.event.version)));
    if (!turn || !(turn.state === 'queued' || isOpenTurn(turn))) return undefined;
    return respond(await this.replay(caller, head.conversationId, turn.id, stream));
  }

  private async answer(caller: Caller, chatId: string, approvals: Approvals, stream: AbortController) {
    const { answers, knownGates } = approvals;
    const head = await this.headOf(caller, chatId);
    const named = { conversation_id: head?.conversationId, id: answers[0]?.gateId ?? knownGates[0] };
    const gate = head && (await this.tables.read((db) => rowsWhere(db, 'gates', named).getOne()));
    if (!gate) throw new NotFoundException('The approval names no gate of this chat.');
    const { conversation_id: conversationId, turn_id: turnId } = gate;
    for (const { gateId, approved, reason } of answers)
      await this.gates.resolveIfOpen(caller, {
        conversationId,
        gateId,
        resolution: approved ? 'approved' : 'denied',
        reason,
      });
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
      if (!isOwnHead(head, caller)) continue;
      await this.tables.reach(head);
      return head;
    }
  }
}
