import { Semaphore } from 'async-mutex';
import { RefusalError } from '@threadlog/events';
import type { Person } from '@threadlog/events';
import { DamagedLogError, keepRunning, sleep } from '@threadlog/log';
import type { Ports } from './ports';
import { followSchedules, nextTick } from '../missions';
import type { Kept, Mission, Missions, Schedule } from '../missions';
import type { Journals } from './journals';

const POLL_MS = 1000;
const TICKS_AT_ONCE = 16;

const isDue = ({ next_fire_at }: Mission, now: number) =>
  next_fire_at !== null && Date.parse(next_fire_at) <= now;

/** Every engine fires every tick. The tick is the message's idempotency key, so the log takes it once. */
export class MissionScheduler {
  /** By id, the missions that have a next tick. */
  private readonly schedules = new Map<string, Schedule>();
  /** No tick is due before this, so until then no schedule is looked at. */
  private nextDueAt = Infinity;

  constructor(
    private readonly ports: Ports,
    private readonly missions: Missions,
    private readonly journals: Journals,
  ) {}

  /** Until aborted. */
  start(signal: AbortSignal): void {
    const { logger, clock } = this.ports;
    void keepRunning(logger, signal, () => this.keepSchedules(signal), clock);
    void keepRunning(logger, signal, () => this.fireTicks(signal), clock);
  }

  private async keepSchedules(signal: AbortSignal): Promise<void> {
    for await (const { id, schedule } of followSchedules(this.ports.log, signal)) {
      if (!schedule) this.schedules.delete(id);
      else {
        this.schedules.set(id, schedule);
        this.nextDueAt = Math.min(this.nextDueAt, schedule.dueAt);
      }
    }
  }

  private async fireTicks(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const untilNextSecondMs = POLL_MS - (this.ports.clock.now() % POLL_MS);
      // A timer may ring a little early.
      await sleep(this.ports.clock, untilNextSecondMs + 5, signal);
      const now = this.ports.clock.now();
      if (now < this.nextDueAt) continue;
      const due = [...this.schedules].filter(([, { dueAt }]) => dueAt <= now);
      const turns = new Semaphore(TICKS_AT_ONCE);
      const outcomes = await Promise.allSettled(
        due.map(([id, { owner }]) => turns.runExclusive(() => this.tick(owner, id))),
      );
      this.nextDueAt = [...this.schedules.values()].reduce(
        (first, { dueAt }) => Math.min(first, dueAt),
        Infinity,
      );
      const failure = outcomes.find((outcome) => outcome.status === 'rejected');
      if (failure) throw failure.reason;
    }
  }

  /** The message goes first, so a crash between the two writes loses no tick. */
  private async tick(owner: Person, id: string): Promise<void> {
    try {
      const kept = await this.missions.getKept(owner, id);
      const { mission } = kept;
      if (!isDue(mission, this.ports.clock.now())) return;
      const last_error = await this.fire(kept);
      await this.missions.change(mission, (current) =>
        current.next_fire_at === mission.next_fire_at
          ? { next_fire_at: nextTick(current, new Date(this.ports.clock.now())), last_error }
          : {},
      );
    } catch (error) {
      if (!(error instanceof RefusalError)) throw error;
      this.schedules.delete(id);
    }
  }

  /** Returns why nothing was sent, or null. */
  private async fire(kept: Kept): Promise<string | null> {
    const { mission } = kept;
    try {
      if (await this.mayHaveFired(mission))
        return 'Skipped: the log lost its end, so this tick may have run.';
      if (await this.isBacklogged(mission)) return 'Skipped: an earlier message is still waiting its turn.';
      await this.missions.fire(kept, `tick ${mission.next_fire_at}`);
      return null;
    } catch (error) {
      if (error instanceof RefusalError || error instanceof DamagedLogError) return error.message;
      throw error;
    }
  }

  private async mayHaveFired({ next_fire_at }: Mission): Promise<boolean> {
    const loss = await this.ports.log.losses.settled();
    return loss !== undefined && Date.parse(next_fire_at ?? '') <= loss.foundAt;
  }

  /** Behind a slow thread or an open gate, ticks would otherwise pile up without end. */
  private isBacklogged({ thread_id }: Mission): Promise<boolean> {
    return this.journals.use(thread_id, async (journal) => {
      await journal.refresh();
      return journal.state.thread !== undefined && !journal.state.queue.isEmpty();
    });
  }
}
