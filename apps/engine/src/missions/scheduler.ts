import { setTimeout as sleep } from 'node:timers/promises';
import { Inject, Injectable } from '@nestjs/common';
import type { OnApplicationBootstrap, OnModuleDestroy } from '@nestjs/common';
import { Semaphore } from 'async-mutex';
import { DamagedLogError } from '@threadlog/event-log';
import { RefusalError } from '@threadlog/events';
import { LOGGER } from '@threadlog/host';
import { Missions, nextTick } from '@threadlog/missions';
import type { Mission } from '@threadlog/missions';
import { keepRunning } from '@threadlog/service';
import type { Logger } from '@threadlog/service';
import { Journals } from '../runtime/journals';

const POLL_MS = 1000;
const TICKS_AT_ONCE = 16;

interface Schedule {
  userId: string;
  dueAt: number;
}

const isDue = ({ next_fire_at }: Mission) => next_fire_at !== null && Date.parse(next_fire_at) <= Date.now();

/** Every engine fires every tick. The tick is the message's idempotency key, so the log takes it once. */
@Injectable()
export class MissionScheduler implements OnApplicationBootstrap, OnModuleDestroy {
  private readonly stopping = new AbortController();
  /** By id, the missions that have a next tick. */
  private readonly schedules = new Map<string, Schedule>();
  /** No tick is due before this, so until then no schedule is looked at. */
  private nextDueAt = Infinity;

  constructor(
    private readonly missions: Missions,
    private readonly journals: Journals,
    @Inject(LOGGER) private readonly logger: Logger,
  ) {}

  onApplicationBootstrap(): void {
    const { signal } = this.stopping;
    void keepRunning(this.logger, signal, () => this.followSchedules(signal));
    void keepRunning(this.logger, signal, () => this.fireTicks(signal));
  }

  onModuleDestroy(): void {
    this.stopping.abort();
  }

  private async followSchedules(signal: AbortSignal): Promise<void> {
    for await (const { id, mission } of this.missions.follow(signal)) {
      if (!mission?.next_fire_at) this.schedules.delete(id);
      else {
        const dueAt = Date.parse(mission.next_fire_at);
        this.schedules.set(id, { userId: mission.user_id, dueAt });
        this.nextDueAt = Math.min(this.nextDueAt, dueAt);
      }
    }
  }

  private async fireTicks(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      await sleep(POLL_MS - (Date.now() % POLL_MS) + 5, null, { ref: false });
      const now = Date.now();
      if (now < this.nextDueAt) continue;
      const due = [...this.schedules].filter(([, { dueAt }]) => dueAt <= now);
      const turns = new Semaphore(TICKS_AT_ONCE);
      const outcomes = await Promise.allSettled(
        due.map(([id, { userId }]) => turns.runExclusive(() => this.tick(userId, id))),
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
  private async tick(userId: string, id: string): Promise<void> {
    try {
      const mission = await this.missions.get(userId, id);
      if (!isDue(mission)) return;
      const last_error = await this.fire(mission);
      await this.missions.change(mission, ({ next_fire_at }) =>
        next_fire_at === mission.next_fire_at
          ? { next_fire_at: nextTick(mission, new Date()), last_error }
          : {},
      );
    } catch (error) {
      if (!(error instanceof RefusalError)) throw error;
      this.schedules.delete(id);
    }
  }

  /** Returns why nothing was sent, or null. */
  private async fire(mission: Mission): Promise<string | null> {
    try {
      if (await this.isBacklogged(mission)) return 'Skipped: an earlier message is still waiting its turn.';
      await this.missions.fire(mission, `tick ${mission.next_fire_at}`);
      return null;
    } catch (error) {
      if (error instanceof RefusalError || error instanceof DamagedLogError) return error.message;
      throw error;
    }
  }

  /** Behind a slow thread or an open gate, ticks would otherwise pile up without end. */
  private isBacklogged({ thread_id }: Mission): Promise<boolean> {
    return this.journals.use(thread_id, async (journal) => {
      await journal.refresh();
      return journal.state.thread !== undefined && !journal.state.queue.isEmpty();
    });
  }
}
