import { randomUUID } from 'node:crypto';
import { Injectable, NotFoundException, ServiceUnavailableException } from '@nestjs/common';
import { isTombstone, positionOf, START, userToken } from '@threadlog/log';
import { NatsLog } from '@threadlog/log-nats';
import type { Append, StoredEvent } from '@threadlog/log';
import {
  belongsTo,
  deriveId,
  EVENT_BYTES,
  isColleague,
  isCopy,
  maySee,
  ownerOf,
  personKey,
  personOf,
} from '@threadlog/events';
import type { Caller, Draft, Owner, Person } from '@threadlog/events';
import { StoredBytes } from '../auth/stored-bytes';

/** A request waits out a leader election, but not an outage. */
export const REQUEST_PATIENCE = { patienceMs: 8000 };

const APPEND_TRIES = 50;

/** Its conversation is not erased, and is no fork that is still being written. */
export const isReadable = (head: StoredEvent) => !isTombstone(head) && !isCopy(head.event);

export const isOwnHead = (head: StoredEvent, person: Person) =>
  isReadable(head) && belongsTo(ownerOf(head.event), person);

export const NO_THREAD = 'Thread not found.';

export const threadNotFound = () => new NotFoundException(NO_THREAD);

/** Which conversations exist and whose they are. All of it comes from the log, so none of it lags. */
@Injectable()
export class Conversations {
  constructor(
    private readonly log: NatsLog,
    private readonly stored: StoredBytes,
  ) {}

  /** The last event of a conversation that the caller may see. Another user's is as absent as none. */
  async head(caller: Caller, conversationId: string): Promise<StoredEvent> {
    const head = await this.visibleHead(caller, conversationId);
    if (head) return head;
    throw threadNotFound();
  }

  visibleHead(caller: Caller, conversationId: string): Promise<StoredEvent | undefined> {
    return this.headIf(conversationId, (owner) => maySee(caller, owner));
  }

  /** Also for a colleague of its owner, who may be an operator, or the approver of a gate in it. */
  headForColleagues(caller: Caller, conversationId: string): Promise<StoredEvent | undefined> {
    return this.headIf(conversationId, (owner) => maySee(caller, owner) || isColleague(caller, owner));
  }

  async headIf(
    conversationId: string,
    isAllowed: (owner: Owner) => boolean,
  ): Promise<StoredEvent | undefined> {
    const head = await this.log.head(conversationId, REQUEST_PATIENCE);
    return head && isReadable(head) && isAllowed(ownerOf(head.event)) ? head : undefined;
  }

  /** Takes a conversation out of its owner's view. That event also stops its thread, so no gate of it can be approved. */
  hide(caller: Caller, conversationId: string): Promise<StoredEvent> {
    const draft: Draft = { type: 'ConversationHidden', data: {} };
    return this.atHead<StoredEvent>(caller, conversationId, (head) => this.appendAfter(head, draft));
  }

  /** For a fact that holds whatever else has happened, so that no engine need decide on it. */
  async appendAtEnd(caller: Caller, conversationId: string, draft: Draft): Promise<StoredEvent> {
    await this.stored.take(caller, Buffer.byteLength(JSON.stringify(draft)) + EVENT_BYTES);
    return this.atHead<StoredEvent>(caller, conversationId, (head) => this.appendAfter(head, draft));
  }

  /** Runs `attempt` on the newest head, and again each time that another append has come first. */
  async atHead<Result>(
    caller: Caller,
    conversationId: string,
    attempt: (head: StoredEvent) => Promise<Result | 'conflict'>,
  ): Promise<Result> {
    for (let tries = 0; tries < APPEND_TRIES; tries++) {
      const result = await attempt(await this.head(caller, conversationId));
      if (result !== 'conflict') return result;
    }
    throw new ServiceUnavailableException('The conversation kept changing, so nothing was done. Try again.');
  }

  appendAfter(head: StoredEvent, draft: Draft) {
    const { conversationId, event } = head;
    return this.append({ conversationId, ...ownerOf(event), after: positionOf(head), draft });
  }

  /** Starts a conversation, and makes it the user's active one. */
  async start(person: Person): Promise<StoredEvent> {
    const id = randomUUID();
    const started =
      (await this.createPaid(person, id, 'thread')) ?? (await this.ensure(person, id, 'thread'));
    await this.log.state.put(activeKey(person), started.conversationId);
    return started;
  }

  assistant(person: Person): Promise<StoredEvent> {
    return this.lasting(
      person,
      (generation) => deriveId('assistant', personKey(person), generation),
      'assistant',
    );
  }

  /**
   * The head of a conversation whose id is derived, created if need be. An erased or hidden id never returns.
   * Anyone can work such an id out and record under it first, so another user's is passed over too.
   */
  async lasting(
    person: Person,
    idOf: (generation: number) => string,
    threadType: string,
  ): Promise<StoredEvent> {
    for (let generation = 0; ; generation++) {
      const head = await this.ensure(person, idOf(generation), threadType);
      if (isOwnHead(head, person)) return head;
    }
  }

  async activeId(person: Person): Promise<string | undefined> {
    const id = (await this.log.state.get<string>(activeKey(person)))?.value;
    const head = id === undefined ? undefined : await this.log.head(id, REQUEST_PATIENCE);
    return head && isOwnHead(head, person) ? id : undefined;
  }

  /** Where a message that names no conversation goes. A retry goes where the first try went. */
  async defaultId(person: Person, idempotencyKey?: string): Promise<string> {
    let id = await this.activeId(person);
    if (id === undefined) {
      id = (await this.assistant(person)).conversationId;
      await this.log.state.put(activeKey(person), id);
    }
    if (idempotencyKey === undefined) return id;
    await this.stored.take(person, EVENT_BYTES);
    return this.log.state.putIfAbsent(`sent.${deriveId(personKey(person), idempotencyKey)}`, id);
  }

  append(request: Omit<Append, 'source'>, source: Append['source'] = 'gateway') {
    return this.log.append({ ...request, source, ...REQUEST_PATIENCE });
  }

  /** The conversation's head, which is a new ConversationStarted if it had none. */
  private async ensure(person: Person, conversationId: string, threadType: string): Promise<StoredEvent> {
    for (;;) {
      const head =
        (await this.log.head(conversationId, REQUEST_PATIENCE)) ??
        (await this.createPaid(person, conversationId, threadType));
      if (head) return head;
    }
  }

  private async createPaid(person: Person, conversationId: string, threadType: string) {
    await this.stored.take(person, EVENT_BYTES);
    return this.create(person, conversationId, threadType);
  }

  /** Undefined if the conversation exists. The caller has seen to the budget of bytes. */
  async create(person: Person, conversationId: string, threadType: string) {
    const draft = { type: 'ConversationStarted', data: { thread_type: threadType } } as const;
    const started = await this.append({ conversationId, ...personOf(person), after: START, draft });
    return started === 'conflict' ? undefined : started;
  }
}

const activeKey = (person: Person) => `active.${userToken(personKey(person))}`;
