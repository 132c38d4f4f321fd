import { setTimeout as sleep } from 'node:timers/promises';
import type { Losses, StoredEvent } from '@threadlog/log';
import { isAfter, LOG_START, UNTIL_CLOSED } from '@threadlog/log';
import { isLogOutage, unavailable } from '../errors';
import type { NatsLog } from '../nats-log';
import { rideOutOutage } from '../retry';
import { isConsumerAhead, rewindConsumers } from './consumers';
import { holdOpenTurns, holdTurnsIn } from './holds';
import { isEndUnchecked, lastLoss, recordLoss } from './loss';
import type { Loss } from './loss';
import { fateOf, isReallyLost } from './witness';
import type { SeenEvent } from './witness';

const CHECK_EVERY_MS = 5000;
const CHECK_AGAIN_MS = 100;
/** After a power failure only the tables may know what was lost, and PostgreSQL has its own recovery to do first. */
const PROJECTOR_WAIT_MS = 30_000;

/**
 * Finds out whether the log has lost its end, as a service starts, after each lost connection and now and then between.
 * It knows by the newest event that this process has seen, and by how far the consumers have got.
 */
export class LossWatch implements Losses {
  count = 0;
  doubts = 0;
  isInDoubt = false;
  private isWatching = false;
  private timer?: NodeJS.Timeout;
  private logIdentity?: string;
  private newest?: SeenEvent & { seenAt: number };
  private knownLossId?: string;
  private holding?: Promise<void>;
  private checkedAt = 0;
  private projectorsCheck?: Promise<void>;

  constructor(
    private readonly log: NatsLog,
    private readonly warn: (message: string) => void,
  ) {}

  async start(): Promise<void> {
    this.isWatching = true;
    this.doubt();
    await this.checkAndGoOn();
  }

  stop(): void {
    this.isWatching = false;
    this.isInDoubt = false;
    clearTimeout(this.timer);
  }

  /** For a connection that was lost or is back. The server may have restarted. */
  doubt(): void {
    if (!this.isWatching) return;
    this.isInDoubt = true;
    this.doubts++;
    this.projectorsCheck = undefined;
    this.checkIn(0);
  }

  saw({ cursor, conversationId, event }: StoredEvent): void {
    if (this.isInDoubt || !isAfter(cursor, this.newest?.cursor ?? LOG_START)) return;
    this.newest = { cursor, conversationId, eventId: event.id, seenAt: Date.now() };
  }

  /** It throws as an outage does, so that the caller tries again. */
  assertChecked(): void {
    if (this.isInDoubt) throw unavailable('check that the log has lost nothing');
  }

  whenChecked(): Promise<void> {
    return rideOutOutage('check the log', () => Promise.resolve(this.assertChecked()), UNTIL_CLOSED);
  }

  async report(seenAt: number): Promise<void> {
    const loss = await recordLoss(this.log, seenAt, await this.log.info());
    this.learnOf(loss);
    await this.hold(loss);
  }

  async settled(): Promise<Loss | undefined> {
    await this.whenChecked();
    this.projectorsCheck ??= this.waitForProjector();
    await this.projectorsCheck;
    const loss = await rideOutOutage('check the log', () => lastLoss(this.log), UNTIL_CLOSED);
    this.learnOf(loss);
    return loss;
  }

  /** This conversation may be the last that `holdOpenTurns` reaches, and its tool must not start before that. */
  async holdIfLost(conversationId: string): Promise<void> {
    const loss = await this.settled();
    const hold = async () => {
      if (loss?.stage === 'found' && loss.logIdentity === (await this.log.info()).identity)
        await holdTurnsIn(this.log, conversationId, loss);
    };
    await rideOutOutage('hold open turns', hold, UNTIL_CLOSED);
  }

  private async waitForProjector(): Promise<void> {
    const mayWait = () => this.isWatching && performance.now() < this.checkedAt + PROJECTOR_WAIT_MS;
    while (mayWait() && (await isEndUnchecked(this.log).catch(() => true))) await sleep(CHECK_AGAIN_MS);
  }

  private checkIn(ms: number): void {
    clearTimeout(this.timer);
    if (this.isWatching) this.timer = setTimeout(() => void this.checkAndGoOn(), ms).unref();
  }

  private async checkAndGoOn(): Promise<void> {
    clearTimeout(this.timer);
    const { doubts, isInDoubt } = this;
    try {
      if (!this.log.isConnected) return;
      await this.check(isInDoubt);
      if (isInDoubt && doubts === this.doubts) [this.isInDoubt, this.checkedAt] = [false, performance.now()];
    } catch (error) {
      this.complain(error);
    } finally {
      this.checkIn(this.isInDoubt ? CHECK_AGAIN_MS : CHECK_EVERY_MS);
    }
  }

  private async check(mayHaveRestarted: boolean): Promise<void> {
    const { log, newest } = this;
    const began = Date.now();
    const isNewestLost = async () => {
      const info = await log.info();
      const isSameLog = info.identity === this.logIdentity;
      const fate = isSameLog && newest ? await fateOf(log, newest, info) : undefined;
      // On a server that has kept running, only an operator's hand leaves a gap.
      const isLost = fate !== undefined && (fate !== 'gone' || mayHaveRestarted);
      if (!isLost && (!isSameLog || fate)) [this.logIdentity, this.newest] = [info.identity, undefined];
      return isLost;
    };

    if (await isReallyLost(log, isNewestLost)) await this.record(newest?.seenAt ?? began);
    else if (await isReallyLost(log, () => isConsumerAhead(log.broker, mayHaveRestarted))) {
      // Whoever has just found a loss is about to put the consumer back.
      await this.record((await lastLoss(log))?.stage === 'found' ? 0 : began);
    }
    const loss = await lastLoss(log);
    this.learnOf(loss);
    if (loss) this.hold(loss).catch((error: unknown) => this.complain(error));
  }

  /** The consumers go back before this process appends, or they would skip its events. */
  private async record(seenAt: number): Promise<void> {
    const { log } = this;
    await recordLoss(log, seenAt, await log.info());
    await rewindConsumers(log.broker, log.broker.names.stream);
    this.newest = undefined;
  }

  private learnOf(loss: Loss | undefined): void {
    if (!loss || loss.id === this.knownLossId) return;
    this.knownLossId = loss.id;
    this.count++;
    if (this.newest && this.newest.seenAt <= loss.foundAt) this.newest = undefined;
    if (loss.stage === 'found')
      this.warn('The log has lost its end, so the threads that were open are held. See `threadlog held`.');
  }

  private hold(loss: Loss): Promise<void> {
    this.holding ??= holdOpenTurns(this.log, loss).finally(() => (this.holding = undefined));
    return this.holding;
  }

  /** An outage is reported by the connection, and a full log by whoever it refuses. */
  private complain(error: unknown): void {
    if (!this.isWatching || isLogOutage(error)) return;
    this.warn(`Cannot check whether the log has lost its end: ${(error as Error).message}`);
  }
}
