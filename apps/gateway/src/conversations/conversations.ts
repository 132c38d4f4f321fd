import { randomUUID } from 'node:crypto';
import { Injectable, NotFoundException } from '@nestjs/common';
import { EventLog, isTombstone, START, userToken } from '@threadlog/event-log';
import type { Append, StoredEvent } from '@threadlog/event-log';
import { deriveId } from '@threadlog/events';
import type { Caller } from '@threadlog/events';

/** A request waits out a leader election, but not an outage. */
export const REQUEST_PATIENCE = { patienceMs: 8000 };

/** Which conversations exist and whose they are. All of it comes from the log, so none of it lags. */
@Injectable()
export class Conversations {
  constructor(private readonly log: EventLog) {}

  /** The last event of a conversation that the caller may see. Another user's is as absent as none. */
  async head(caller: Caller, conversationId: string): Promise<StoredEvent> {
    const head = await this.visibleHead(caller, conversationId);
    if (head) return head;
    throw new NotFoundException('Thread not found.');
  }

  async visibleHead(caller: Caller, conversationId: string): Promise<StoredEvent | undefined> {
    const head = await this.log.head(conversationId, REQUEST_PATIENCE);
    return head && !isTombstone(head) && (caller.admin || head.event.userid === caller.userId)
      ? head
      : undefined;
  }

  /** Starts a conversation, and makes it the user's active one. */
  async start(userId: string): Promise<StoredEvent> {
    const started = await this.ensure(userId, randomUUID(), 'thread');
    await this.log.state.put(activeKey(userId), started.conversationId);
    return started;
  }

  assistant(userId: string): Promise<StoredEvent> {
    return this.lasting(userId, (generation) => deriveId('assistant', userId, generation), 'assistant');
  }

  /**
   * The head of a conversation whose id is derived, created if need be. An erased id never returns.
   * Anyone can work such an id out and record under it first, so another user's is passed over too.
   */
  async lasting(
    userId: string,
    idOf: (generation: number) => string,
    threadType: string,
  ): Promise<StoredEvent> {
    for (let generation = 0; ; generation++) {
      const head = await this.ensure(userId, idOf(generation), threadType);
      if (!isTombstone(head) && head.event.userid === userId) return head;
    }
  }

  async activeId(userId: string): Promise<string | undefined> {
    const id = (await this.log.state.get<string>(activeKey(userId)))?.value;
    const head = id === undefined ? undefined : await this.log.head(id, REQUEST_PATIENCE);
    return head && !isTombstone(head) ? id : undefined;
  }

  /** Where a message that names no conversation goes. A retry goes where the first try went. */
  async defaultId(userId: string, idempotencyKey?: string): Promise<string> {
    let id = await this.activeId(userId);
    if (id === undefined) {
      id = (await this.assistant(userId)).conversationId;
      await this.log.state.put(activeKey(userId), id);
    }
    if (idempotencyKey === undefined) return id;
    return this.log.state.putIfAbsent(`sent.${deriveId(userId, idempotencyKey)}`, id);
  }

  append(request: Omit<Append, 'source'>, source: Append['source'] = 'gateway') {
    return this.log.append({ ...request, source, ...REQUEST_PATIENCE });
  }

  /** The conversation's head, which is a new ConversationStarted if it had none. */
  async ensure(userId: string, conversationId: string, threadType: string): Promise<StoredEvent> {
    for (;;) {
      const head = await this.log.head(conversationId, REQUEST_PATIENCE);
      if (head) return head;
      const draft = { type: 'ConversationStarted', data: { thread_type: threadType } } as const;
      const started = await this.append({ conversationId, userId, after: START, draft });
      if (started !== 'conflict') return started;
    }
  }
}

const activeKey = (userId: string) => `active.${userToken(userId)}`;
