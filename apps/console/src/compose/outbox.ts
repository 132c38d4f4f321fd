import { uniqBy } from 'es-toolkit/array';
import { omitBy, pick } from 'es-toolkit/object';
import type { GatewayClient } from '@threadlog/api/client';
import { delay } from 'es-toolkit/promise';
import { health } from '../health/health';
import { isPassing, isUnconfirmed, NotTriedError, statusOf } from '../health/words';
import { keptInTab } from '../shell/preferences';
import { newKey } from '../ui/new-key';
import { Observable } from '../ui/observable';
import { secureAll, uploads } from './attachments';
import { dropAbandoned, emptyShelf, unshelve } from './file-shelf';
import { NEW } from './unsent';
import type { TypedMessage, Unsent } from './unsent';

/** A steer joins the turn that is running. A reply is a person's answer to the conversation's owner. */
export type Manner = 'steer' | 'reply';

/** A message between Send and its turn. It cannot be edited, so every try at it is the same message. */
export interface Outgoing extends TypedMessage {
  /** Its idempotency key. */
  key: string;
  place: string;
  manner?: Manner;
  /** The conversation's last turn when it was sent. */
  afterTurnId?: string;
  /** Each may have arrived. */
  tries: number;
  isUnconfirmed?: boolean;
  accepted?: { turnId: string; at: number };
}

/** Why a message is back in its field. */
export interface SendFailure {
  /** Absent if its writer stopped the tries. */
  error?: Error;
  /** An earlier try was not answered. */
  mayHaveArrived: boolean;
}

const BETWEEN_TRIES_MS = 2000;
/** These say nothing about the message, so they settle no doubt about an earlier try. */
const BESIDE_THE_POINT = [401, 429];

/** Delivers each conversation's messages in order, and tries one again until the gateway says yes or no. */
export class Outbox {
  readonly outgoing: Observable<Outgoing[]>;
  readonly refusals = new Observable<Record<string, SendFailure | undefined>>({});
  private announceStart?: (conversationId: string) => void;
  private readonly busyKeys = new Set<string>();
  private isRunning = false;

  constructor(
    private readonly client: GatewayClient,
    private readonly unsent: Unsent,
    person: string,
  ) {
    this.outgoing = keptInTab<Outgoing[]>(`outbox.${person}`, []);
  }

  /** Returns the function that stops it. */
  start(): () => void {
    this.isRunning = true;
    let { recoveries } = health.get();
    const unsubscribe = health.subscribe(() => {
      if (health.get().recoveries > recoveries)
        this.refusals.set(omitBy(this.refusals.get(), (refusal) => isPassing(refusal?.error)));
      recoveries = health.get().recoveries;
      this.deliverDue();
    });
    void dropAbandoned();
    this.deliverDue();
    return () => {
      this.isRunning = false;
      void emptyShelf();
      unsubscribe();
    };
  }

  /** False if it is refused at once, since nothing could take it now. */
  send(place: string, message: TypedMessage, afterTurnId?: string, manner?: Manner): boolean {
    const { obstacle } = health.get();
    this.refuse(place, obstacle && { error: new NotTriedError(obstacle), mayHaveArrived: false });
    if (obstacle) return false;
    const earlierKey = message.tried?.text === message.text ? message.tried.key : undefined;
    const attempt = earlierKey ? { key: earlierKey, tries: 1 } : { key: newKey(), tries: 0 };
    const entry = { ...contentOf(message), ...attempt, place, afterTurnId, manner };
    this.outgoing.set([...this.outgoing.get(), entry]);
    // It may wait long behind another, and a reload meanwhile must not lose its files.
    void secureAll(entry.files);
    this.deliverDue();
    return true;
  }

  /** Tells the page when a first message has made its conversation. Returns the function that ends this. */
  onStarted(listener: (conversationId: string) => void): () => void {
    this.announceStart = listener;
    return () => (this.announceStart = undefined);
  }

  /** Ends the tries, and returns the message to its field. */
  giveUp(entry: Outgoing): void {
    this.putBack(entry, { mayHaveArrived: true });
  }

  forget(which: (entry: Outgoing) => boolean): void {
    const all = this.outgoing.get();
    if (!all.some(which)) return;
    this.outgoing.set(all.filter((entry) => !which(entry)));
    all.filter(which).forEach(unshelveFiles);
    this.deliverDue();
  }

  refuse(place: string, refusal: SendFailure | undefined): void {
    const all = this.refusals.get();
    if (refusal || all[place]) this.refusals.set({ ...all, [place]: refusal });
  }

  private deliverDue(): void {
    if (!this.isRunning || health.get().obstacle) return;
    const waiting = this.outgoing.get().filter((entry) => !entry.accepted);
    for (const entry of uniqBy(waiting, ({ place }) => place)) {
      if (!this.busyKeys.has(entry.key)) void this.deliver(entry);
    }
  }

  private async deliver(entry: Outgoing): Promise<void> {
    const { key, tries } = entry;
    this.busyKeys.add(key);
    this.change(key, { tries: tries + 1 });
    try {
      const sent = await this.post(entry);
      unshelveFiles(entry);
      if (this.isRunning) this.accept(entry, sent);
    } catch (error) {
      if (!this.isRunning) return;
      const staysInDoubt =
        isUnconfirmed(error) || (tries > 0 && BESIDE_THE_POINT.includes(statusOf(error) ?? 0));
      if (!staysInDoubt) return this.putBack(entry, { error: error as Error, mayHaveArrived: tries > 0 });
      this.change(key, { isUnconfirmed: true });
      await delay(BETWEEN_TRIES_MS);
    } finally {
      this.busyKeys.delete(key);
      this.deliverDue();
    }
  }

  private async post({ key, place, text, files, agent, replaces, manner }: Outgoing) {
    if (manner === 'reply')
      return { thread_id: place, ...(await this.client.reply(place, text, { idempotencyKey: key })) };
    await secureAll(files);
    const fields = { agent, attachments: await uploads(this.client, place, files), idempotencyKey: key };
    if (place === NEW) return this.client.start(text, fields);
    const sent = await this.client.send(text, { ...fields, threadId: place, replaces, mode: manner });
    return { thread_id: place, ...sent };
  }

  private accept(
    { key, place }: Outgoing,
    { thread_id, message_id }: { thread_id: string; message_id: string },
  ): void {
    if (!this.has(key)) return;
    this.change(key, { accepted: { turnId: message_id, at: Date.now() } });
    if (place !== NEW) return;
    this.outgoing.set(
      this.outgoing.get().map((entry) => (entry.place === NEW ? { ...entry, place: thread_id } : entry)),
    );
    this.announceStart?.(thread_id);
  }

  /** Those that wait behind it go back too, since they may make no sense without it. */
  private putBack({ key, place }: Outgoing, refusal: SendFailure): void {
    if (!this.has(key)) return;
    const isReturned = (entry: Outgoing) => entry.place === place && !entry.accepted;
    // A conflict may be over the key itself, which would then refuse every later try.
    const keepsKey = refusal.mayHaveArrived && statusOf(refusal.error) !== 409;
    for (const entry of this.outgoing.get().filter(isReturned).reverse()) {
      const tried = keepsKey && entry.key === key ? pick(entry, ['key', 'text']) : undefined;
      this.unsent.putBack(place, { ...contentOf(entry), tried });
    }
    this.forget(isReturned);
    this.refuse(place, refusal);
  }

  private has(key: string): boolean {
    return this.outgoing.get().some((entry) => entry.key === key);
  }

  private change(key: string, change: Partial<Outgoing>): void {
    this.outgoing.set(
      this.outgoing.get().map((entry) => (entry.key === key ? { ...entry, ...change } : entry)),
    );
  }
}

const unshelveFiles = ({ files }: Outgoing) => files.forEach(({ id }) => void unshelve(id));

const contentOf = (message: TypedMessage): TypedMessage =>
  pick(message, ['text', 'files', 'agent', 'replaces']);
