import { LRUCache } from 'lru-cache';
import { ADMIN_USER, personKey } from '@threadlog/events';
import type { Person, PersonLimits } from '@threadlog/events';
import type { Clock } from '../clock';
import { userToken } from '../ids';
import { Lines } from '../lines';
import type { Log } from '../log';
import { retryThroughOutage } from '../retry';
import { NO_BYTES_USED, refusalOfBytes, withBytes } from './byte-usage';
import type { Allowance, ByteUsage } from './byte-usage';

/** A caller, or a conversation's owner. */
export type Payer = Person & { admin?: boolean };

const LARGEST_ADVANCE_BYTES = 128 * 1024;
const PATIENCE = { patienceMs: 8000 };

const keyOf = (person: Person) => `stored.${userToken(personKey(person))}`;

/** The operator's own use has no budget. */
export const isOperator = ({ admin, userId }: Payer) => admin === true || userId === ADMIN_USER;

/**
 * What each person has put in the log lately. The sums are in the log's state, so they hold across services and
 * restarts. A process draws a little in advance, which spares most messages a write there.
 */
export class ByteBudget {
  private readonly allowances: Allowance[];
  private readonly advance: number;
  /** By key, the bytes that were drawn and are not used yet. */
  private readonly credits = new LRUCache<string, number>({ maxSize: 100_000, sizeCalculation: () => 1 });
  /** This only spares one person's requests a race with each other. The revision is what keeps the sums right. */
  private readonly writes = new Lines();

  constructor(
    private readonly ports: { log: Log; clock: Clock },
    { bytesPerHour, bytesPerDay }: PersonLimits,
  ) {
    const all: Allowance[] = [
      { bytes: bytesPerHour, verb: 'stored', per: 'an hour', setting: 'THREADLOG_USER_BYTES_PER_HOUR' },
      { bytes: bytesPerDay, verb: 'stored', per: 'a day', setting: 'THREADLOG_USER_BYTES_PER_DAY' },
    ];
    this.allowances = all.filter(({ bytes }) => bytes > 0);
    this.advance = Math.min(LARGEST_ADVANCE_BYTES, ...this.allowances.map(({ bytes }) => bytes / 100));
  }

  /** Throws the refusal that `take` would, and takes nothing. */
  async check(payer: Payer, bytes: number): Promise<void> {
    const key = keyOf(payer);
    if (this.isFree(payer) || bytes <= this.creditOf(key)) return;
    const entry = await this.patiently(() => this.ports.log.state.get<ByteUsage>(key));
    const refusal = refusalOfBytes(
      entry?.value ?? NO_BYTES_USED,
      bytes,
      this.allowances,
      this.ports.clock.now(),
    );
    if (refusal) throw refusal;
  }

  /** Call it before the bytes are stored. It throws a RefusalError if they do not fit. */
  async take(payer: Payer, bytes: number): Promise<void> {
    if (this.isFree(payer)) return;
    const key = keyOf(payer);
    if (this.useCredit(key, bytes)) return;
    await this.writes.run(key, async () => {
      if (this.useCredit(key, bytes)) return;
      const withAdvance = bytes + Math.max(0, this.advance - this.creditOf(key));
      const drawn = await this.add(key, (usage, now) => {
        if (!refusalOfBytes(usage, withAdvance, this.allowances, now)) return withAdvance;
        const refusal = refusalOfBytes(usage, bytes, this.allowances, now);
        if (refusal) throw refusal;
        return bytes;
      });
      this.credits.set(key, this.creditOf(key) + drawn - bytes);
    });
  }

  /** For bytes that were taken, and then surely not stored. In an outage they stay taken. */
  async giveBack(payer: Payer, bytes: number): Promise<void> {
    if (this.isFree(payer)) return;
    const key = keyOf(payer);
    const credit = this.creditOf(key) + bytes;
    if (credit <= 2 * this.advance) this.credits.set(key, credit);
    else await this.writes.run(key, () => this.add(key, () => -bytes)).catch(() => {});
  }

  private isFree(payer: Payer): boolean {
    return this.allowances.length === 0 || isOperator(payer);
  }

  private creditOf(key: string): number {
    return this.credits.get(key) ?? 0;
  }

  private useCredit(key: string, bytes: number): boolean {
    const left = this.creditOf(key) - bytes;
    if (left >= 0) this.credits.set(key, left);
    return left >= 0;
  }

  /** `bytesFor` is asked again whenever another writer was first. Returns what was added. */
  private add(key: string, bytesFor: (usage: ByteUsage, now: number) => number): Promise<number> {
    const { log, clock } = this.ports;
    return this.patiently(async () => {
      for (;;) {
        const { value: usage = NO_BYTES_USED, revision = 0 } = (await log.state.get<ByteUsage>(key)) ?? {};
        const now = clock.now();
        const bytes = bytesFor(usage, now);
        if (await log.state.update(key, withBytes(usage, bytes, this.allowances, now), revision))
          return bytes;
      }
    });
  }

  private patiently<T>(work: () => Promise<T>): Promise<T> {
    return retryThroughOutage(work, PATIENCE, this.ports.clock);
  }
}
