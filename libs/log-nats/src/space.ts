import { LRUCache } from 'lru-cache';
import type { Broker } from './connection';
import { API_ERROR, isLogOutage, unless } from './errors';
import { LogFullError } from '@threadlog/log';
import { limitBehind, logIsFull } from './limits';
import type { Part } from './names';
import { isOlderThan } from './server';

type Link = Omit<Broker, 'space' | 'intake' | 'warn'>;

/** In the state bucket: the size of a write that was refused and would still not fit, or 0. */
const REFUSED_KEY = 'refused-bytes';
/** More than a message's subject, headers and framing take. */
const OVERHEAD_BYTES = 512;
const MOST_HEADROOM_BYTES = 8 * 1024 * 1024;
/** Health checks need no token, and each answer takes a write. */
const ANSWER_LASTS_MS = 250;

/** Whether the streams have room. Every write to them passes through here. */
export class Space {
  /** The streams that have a size. */
  readonly sized = new Set<Part>();
  /**
   * Servers before 2.10.12 store a message that is over the account's quota and then remove it, and may then
   * say that its subject has no message at all. True if this is such a server, and there is a quota.
   */
  mayLoseHead = false;
  private bytesInFlight = 0;
  /** Set from a refusal until a write succeeds. */
  private refusal?: LogFullError;
  private readonly answer = new LRUCache<'problem', Promise<string | undefined>>({
    max: 1,
    ttl: ANSWER_LASTS_MS,
    memoMethod: () => this.findProblem(),
  });

  constructor(private readonly link: Link) {}

  /**
   * Servers before 2.10.5 leave the subject and the framing out when they check a stream's size. If a message
   * fits only without them, they store it and delete the stream's oldest to make up.
   */
  get mayDropOldest(): boolean {
    return this.sized.size > 0 && isOlderThan(this.link.nats, '2.10.5');
  }

  async learnQuota(): Promise<void> {
    if (isOlderThan(this.link.nats, '2.10.12')) this.mayLoseHead = (await this.quota()).size < Infinity;
  }

  /** Runs `publish`, and throws a LogFullError if there is no room. An urgent write may use the last of it. */
  async write<T>(part: Part, bytes: number, publish: () => Promise<T>, isUrgent = false): Promise<T> {
    const stored = bytes + OVERHEAD_BYTES;
    this.bytesInFlight += stored;
    try {
      if (this.mayDropOldest || this.mayLoseHead) await this.checkFirst(part, this.bytesInFlight, isUrgent);
      const result = await publish();
      this.refusal = undefined;
      return result;
    } catch (error) {
      const limit = limitBehind(error);
      if (!(limit instanceof LogFullError)) throw error;
      this.refusal = limit;
      // If this is refused too, so is the next check.
      await this.noteRefused(stored).catch(() => {});
      throw limit;
    } finally {
      this.bytesInFlight -= stored;
    }
  }

  /** Says that the log is full and what to do about it, if it is. */
  problem(): Promise<string | undefined> {
    return this.answer.memo('problem');
  }

  /** Keeps a write from a server that would do harm in refusing it. */
  private async checkFirst(part: Part, wanted: number, isUrgent: boolean): Promise<void> {
    if (this.mayDropOldest && this.sized.has(part) && (await this.freeInStream(part, isUrgent)) < wanted)
      throw logIsFull('stream');
    if (this.mayLoseHead && (await this.freeInAccount(isUrgent)) < wanted) throw logIsFull('account');
  }

  private async findProblem(): Promise<string | undefined> {
    try {
      await this.checkRoom();
      this.refusal = undefined;
      return undefined;
    } catch (error) {
      const limit = limitBehind(error);
      if (limit instanceof LogFullError) {
        this.refusal = limit;
        return limit.message;
      }
      // A cluster whose servers are full refuses one write, and then has no leader to say so again.
      if (this.refusal && isLogOutage(error)) return this.refusal.message;
      throw error;
    }
  }

  private async checkRoom(): Promise<void> {
    const { manager, names } = this.link;
    const query = { last_by_subj: names.stateKey(REFUSED_KEY) };
    const refused = await unless(API_ERROR.noMessage, manager.streams.getMessage(names.streams.state, query));
    const wanted = Math.max(refused?.json<number>() ?? 0, 2 * OVERHEAD_BYTES);
    for (const part of this.sized) if ((await this.freeInStream(part)) < wanted) throw logIsFull('stream');
    if ((await this.freeInAccount()) < wanted) throw logIsFull('account');
    // A client cannot read the server's own limit, so only a write shows that it is reached.
    await this.noteRefused(0);
  }

  private async noteRefused(bytes: number): Promise<void> {
    const { jetstream, names } = this.link;
    await this.checkFirst('state', OVERHEAD_BYTES, true);
    await jetstream.publish(names.stateKey(REFUSED_KEY), JSON.stringify(bytes));
  }

  private async freeInStream(part: Part, isUrgent = false): Promise<number> {
    const { config, state } = await this.link.manager.streams.info(this.link.names.streams[part]);
    if (config.max_bytes < 0) return Infinity;
    return freeOf(config.max_bytes, state.bytes, this.mayDropOldest && !isUrgent);
  }

  private async freeInAccount(isUrgent = false): Promise<number> {
    const { size, used } = await this.quota();
    return freeOf(size, used, this.mayLoseHead && !isUrgent);
  }

  /** For one replica. */
  private async quota(): Promise<{ size: number; used: number }> {
    const { manager, replicas } = this.link;
    const account = await manager.getAccountInfo();
    const tier = Object.entries(account.tiers ?? {}).find(([name]) => name === `R${replicas}`)?.[1];
    const { limits, storage } = tier ?? account;
    // Use is counted over all replicas. A tier's limit is for one of them, and a whole account's for all.
    const size = limits.max_storage > 0 ? limits.max_storage / (tier ? 1 : replicas) : Infinity;
    return { size, used: storage / replicas };
  }
}

/** A check that comes before the write keeps headroom, since other processes may be writing at the same moment. */
function freeOf(size: number, used: number, keepsHeadroom: boolean): number {
  return size - used - (keepsHeadroom ? Math.min(size / 8, MOST_HEADROOM_BYTES) : 0);
}
