import { randomUUID } from 'node:crypto';
import { Injectable, ServiceUnavailableException } from '@nestjs/common';
import { deriveId, EVENT_BYTES, HUMAN, isKnownEvent, ownerOf, personKey, personOf } from '@threadlog/events';
import type { BodyRef, Caller, Draft, ThreadlogEvent } from '@threadlog/events';
import { damaged, Lines, namedBody, orderProblem, positionOf, readable, START } from '@threadlog/log';
import type { Append, StoredEvent } from '@threadlog/log';
import { NatsLog, whileForking } from '@threadlog/log-nats';
import { StoredBytes } from '../auth/stored-bytes';
import { copyEvent } from '../forking/copy-event';
import { ForkPlanner } from '../forking/fork-plan';
import type { ForkPlan } from '../forking/fork-plan';
import { V1Times } from '../forking/v1-times';
import { Conversations, isReadable, REQUEST_PATIENCE } from './conversations';
import { checkIdempotencyKey } from './message-limits';
import { PastEvents } from './past-events';

export interface ForkRequest {
  conversationId: string;
  before?: string;
  idempotencyKey?: string;
}

/**
 * Copies a conversation's turns into a new one. It needs only the log, which it reads by pages.
 * Nobody can see the new one, and no engine touches it, until its last event says that it is whole.
 */
@Injectable()
export class Forks {
  /** By person, since each reads a whole conversation. */
  private readonly underWay = new Lines();

  constructor(
    private readonly log: NatsLog,
    private readonly conversations: Conversations,
    private readonly past: PastEvents,
    private readonly stored: StoredBytes,
  ) {}

  /** Gives the new conversation's last event. */
  fork(caller: Caller, request: ForkRequest): Promise<StoredEvent> {
    checkIdempotencyKey(request.idempotencyKey);
    return this.underWay.run(personKey(caller), async () => {
      const original = await this.conversations.head(caller, request.conversationId);
      const { forkId, finished } = await this.placeFor(caller, request);
      if (finished) return finished;
      return this.copy(caller, original, request.before, forkId).catch(async (error: unknown) => {
        // An erasure that overtakes the copy looks like damage.
        await this.conversations.head(caller, request.conversationId);
        throw error;
      });
    });
  }

  /** A repeat finds the fork that its key has made, and passes over one that was erased or never finished. */
  private async placeFor(caller: Caller, { conversationId, before = '', idempotencyKey }: ForkRequest) {
    if (idempotencyKey === undefined) return { forkId: randomUUID() };
    for (let generation = 0; ; generation++) {
      const forkId = deriveId('fork', personKey(caller), conversationId, before, idempotencyKey, generation);
      const head = await this.log.head(forkId, REQUEST_PATIENCE);
      if (!head || isReadable(head)) return { forkId, finished: head };
    }
  }

  private async copy(caller: Caller, original: StoredEvent, before: string | undefined, forkId: string) {
    const planner = new ForkPlanner(original.conversationId);
    for await (const event of this.eventsOf(original)) planner.add(event);
    const plan = planner.plan(before);
    await this.stored.take(caller, await this.bytesOf(original, plan, forkId));
    return whileForking(this.log, forkId, () => this.write(caller, original, plan, forkId));
  }

  private async bytesOf(original: StoredEvent, plan: ForkPlan, forkId: string): Promise<number> {
    const counted = new Set<string>();
    let bytes = 2 * EVENT_BYTES;
    for await (const event of this.eventsOf(original)) {
      if (!plan.includes(event)) continue;
      bytes += Buffer.byteLength(JSON.stringify(event));
      for (const body of newAmong(copyEvent(event, forkId).bodies, counted)) bytes += body.bytes;
    }
    return bytes;
  }

  private async write(caller: Caller, original: StoredEvent, plan: ForkPlan, forkId: string) {
    const owner = ownerOf(original.event);
    let after = START;
    const append = async (draft: Draft, source: Append['source'], more?: Partial<Append>) => {
      const request = { conversationId: forkId, ...personOf(owner), after, draft, ...more };
      const stored = await this.conversations.append(request, source);
      if (stored === 'conflict') throw new ServiceUnavailableException('The copy was cut short. Try again.');
      after = positionOf(stored);
      return stored;
    };

    const forked_from = original.conversationId;
    await append({ type: 'ConversationStarted', data: { thread_type: 'thread', forked_from } }, 'fork');
    const copied = new Set<string>();
    const times = new V1Times();
    let agent: string | undefined;
    for await (const event of this.eventsOf(original)) {
      if (!plan.includes(event)) continue;
      const { draft, bodies } = copyEvent(event, forkId);
      for (const ref of newAmong(bodies, copied))
        await this.log.bodies.putOnce(
          namedBody(forkId, await this.log.bodies.getBytes(ref)),
          REQUEST_PATIENCE,
        );
      await append(times.apart(draft), 'fork', { time: event.time });
      if (event.type === 'ConversationAssigned' && event.data.to !== HUMAN) agent = event.data.to;
    }
    // What its owner has deleted, before this or meanwhile, must not come back into their view.
    const { hidden } = (await this.conversations.head(caller, forked_from)).event;
    if (hidden) await append({ type: 'ConversationHidden', data: {} }, 'fork');
    const data = { forked_from, before: plan.before, forked_by: caller.userId, agent };
    return append({ type: 'ConversationForked', data }, 'gateway', { hidden });
  }

  /** A view may pass over an event that it cannot read, but a copy would then lack it for good. */
  private async *eventsOf(head: StoredEvent): AsyncGenerator<ThreadlogEvent> {
    let version = 0;
    for await (const page of this.past.pages(START, head)) {
      for (const entry of page) {
        const problem = orderProblem(version, readable(entry).event);
        const event = problem ? undefined : await this.past.whole(entry);
        if (!event) throw damaged(entry, problem ?? 'its data is missing');
        version = event.version;
        if (isKnownEvent(event)) yield event;
      }
    }
    if (version < head.event.version) throw damaged(head, 'the events before it are gone');
  }
}

/** Bodies with the same bytes share one copy. */
function newAmong(bodies: BodyRef[], seen: Set<string>): BodyRef[] {
  return bodies.filter(({ sha256 }) => !seen.has(sha256) && seen.add(sha256));
}
