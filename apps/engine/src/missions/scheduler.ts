import { setTimeout as sleep } from 'node:timers/promises';
import { Inject, Injectable } from '@nestjs/common';
import type { OnApplicationBootstrap, OnModuleDestroy } from '@nestjs/common';
import { DamagedLogError } from '@threadlog/event-log';
import { MissionError, Missions, nextTick } from '@threadlog/missions';
import type { Mission } from '@threadlog/missions';
import { keepRunning, LOGGER } from '@threadlog/service';
import type { Logger } from '@threadlog/service';
import { Journals } from '../runtime/journals';

const POLL_MS = 1000;
/** Finds a mission whose creator died before it could announce it. */
const RELOAD_MS = 300_000;

const isDue = ({ next_fire_at }: Mission) => next_fire_at !== null && Date.parse(next_fire_at) <= Date.now();

/** Every engine fires every tick. The tick is the message's idempotency key, so the log takes it once. */
@Injectable()
export class MissionScheduler implements OnApplicationBootstrap, OnModuleDestroy {
  private readonly stopping = new AbortController();

  constructor(
    private readonly missions: Missions,
    private readonly journals: Journals,
    @Inject(LOGGER) private readonly logger: Logger,
  ) {}

  onApplicationBootstrap(): void {
    const { signal } = this.stopping;
    void keepRunning(this.logger, signal, () => this.run(signal));
  }

  onModuleDestroy(): void {
    this.stopping.abort();
  }

  private async run(signal: AbortSignal): Promise<void> {
    let scheduled: Mission[] = [];
    let loaded: { revision?: number; at: number } = { at: -Infinity };
    while (!signal.aborted) {
      const revision = await this.missions.schedulesRevision();
      if (revision !== loaded.revision || performance.now() - loaded.at > RELOAD_MS) {
        scheduled = await this.missions.scheduled();
        loaded = { revision, at: performance.now() };
      }
      scheduled = await Promise.all(
        scheduled.map(async (mission) => (isDue(mission) ? this.tick(mission) : mission)),
      );
      await sleep(POLL_MS - (Date.now() % POLL_MS) + 5, null, { ref: false });
    }
  }

  /** Returns the mission with its next tick. The message goes first, so a crash between the two loses no tick. */
  private async tick(known: Mission): Promise<Mission> {
    try {
      const mission = await this.missions.get(known.user_id, known.id);
      if (!isDue(mission)) return mission;
      const last_error = await this.fire(mission);
      return await this.missions.change(mission, ({ next_fire_at }) =>
        next_fire_at === mission.next_fire_at
          ? { next_fire_at: nextTick(mission, new Date()), last_error }
          : {},
      );
    } catch (error) {
      if (error instanceof MissionError) return { ...known, next_fire_at: null };
      throw error;
    }
  }

  /** Returns why nothing was sent, or null. */
  private async fire(mission: Mission): Promise<string | null> {
    try {
      if (await this.isBacklogged(mission)) return 'Skipped: an earlier message is still waiting its turn.';
      await this.missions.fire(mission, `tick ${mission.next_fire_at}`);
      return null;
    } catch (error) {
      if (error instanceof MissionError || error instanceof DamagedLogError) return error.message;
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
