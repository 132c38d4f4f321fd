import { isDeepStrictEqual } from 'node:util';
import { clamp } from 'es-toolkit/math';
import { systemClock as clock, within } from '@threadlog/log';
import type { ListEntry } from './listing';

/** What a server gives an agent. */
export interface Offer {
  list: readonly ListEntry[];
  instructions?: string;
}

export interface OfferSource {
  read(): Promise<Offer>;
  hasChanged(): boolean;
  /** How long the last reading holds if no change is announced. */
  freshMs(): number;
}

/** How long after a reading has begun a step goes on without it. */
const WAIT_MS = { forNews: 5000, forOldList: 1000, forSlowServer: 250 };
/** A failed reading is followed by the next after ten times as long as it took, within these bounds. */
const RETRY = { factor: 10, leastMs: 1000, mostMs: 30_000 };

interface Reading {
  began: number;
  /** Nothing is known of the server yet, or it has announced a change. */
  bringsNews: boolean;
  offer: Promise<Offer>;
}

/** A server's last offer. It is read again when it is needed and stale, and stands while the server is away. */
export class OfferCache {
  last?: Offer;
  private readAt = -Infinity;
  private retryAt?: number;
  private reading?: Reading;

  constructor(
    private readonly source: OfferSource,
    /** All the sessions of one server share it, or each new conversation would wait for a server that hangs. */
    private readonly server: { isSlow: boolean },
  ) {}

  /** Fails if the server has never answered, and does not now. */
  async required(): Promise<Offer> {
    return (this.last && (await this.optional())) ?? this.read().offer;
  }

  async optional(): Promise<Offer | undefined> {
    // A reading that is under way may have begun before the latest change.
    if (this.reading) await this.waitFor(this.reading);
    if (this.reading || this.isStale()) await this.waitFor(this.read());
    return this.last;
  }

  private isStale(): boolean {
    const dueAt = this.retryAt ?? (this.last ? this.readAt + this.source.freshMs() : -Infinity);
    return this.source.hasChanged() || clock.elapsed() >= dueAt;
  }

  private async waitFor({ began, bringsNews, offer }: Reading): Promise<void> {
    const msLeft = began + this.patienceMs(bringsNews) - clock.elapsed();
    if (msLeft <= 0) return;
    const ended = offer.catch(() => 'failed');
    if (!(await within(clock, msLeft, ended))) this.server.isSlow = true;
  }

  private patienceMs(bringsNews: boolean): number {
    if (this.last && (bringsNews || this.source.hasChanged())) return WAIT_MS.forNews;
    if (this.server.isSlow) return WAIT_MS.forSlowServer;
    return bringsNews ? WAIT_MS.forNews : WAIT_MS.forOldList;
  }

  private read(): Reading {
    if (this.reading) return this.reading;
    const began = clock.elapsed();
    const bringsNews = !this.last || this.source.hasChanged();
    const offer = this.take(began).finally(() => (this.reading = undefined));
    offer.catch(() => {});
    this.reading = { began, bringsNews, offer };
    return this.reading;
  }

  private async take(began: number): Promise<Offer> {
    try {
      const offer = await this.source.read();
      this.readAt = clock.elapsed();
      this.retryAt = undefined;
      this.server.isSlow = this.readAt - began > WAIT_MS.forNews;
      // An agent's tools are built anew only for a new object.
      if (!this.last || !isDeepStrictEqual(offer, this.last)) this.last = offer;
      return this.last;
    } catch (error) {
      const tookMs = clock.elapsed() - began;
      this.retryAt = began + clamp(RETRY.factor * tookMs, RETRY.leastMs, RETRY.mostMs);
      if (tookMs > WAIT_MS.forSlowServer) this.server.isSlow = true;
      throw error;
    }
  }
}
