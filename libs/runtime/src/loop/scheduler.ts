import { Semaphore } from 'async-mutex';
import { groupBy } from 'es-toolkit/array';
import { personKey, RefusalError } from '@threadlog/events';
import type { Person } from '@threadlog/events';
import { DamagedLogError, keepRunning, logText, sleep, sparingWarnings, userToken } from '@threadlog/log';
import type { Ports } from './ports';
import { followSchedules } from '../missions';
import type { Kept, Mission, Missions, Schedule } from '../missions';
import type { Journals } from './journals';
import type { Roster } from './roster';

const POLL_MS = 1000;
const TICKS_AT_ONCE = 16;

const isDue = ({ next_fire_at }: Mission, now: number) =>
  next_fire_at !== null && Date.parse(next_fire_at) <= now;

/** Every engine that has a mission's agent fires its every tick. The tick is the message's idempotency key, so the log takes it once. */
export class MissionScheduler {
  /** By id, the missions that have a next tick. */
  private readonly schedules = new Map<string, Schedule>();
  /** No tick is due before this, so until then no schedule is looked at. */
  private nextDueAt = Infinity;
  /** The people whose ticks are being fired. Each has one tick under way or in line, so they take turns. */
  private readonly served = new Set<string>();
  private readonly turns = new Semaphore(TICKS_AT_ONCE);
  private readonly warn: (message: string) => void;

  constructor(
    private readonly ports: Ports,
    private readonly missions: Missions,
    private readonly journals: Journals,
    private readonly roster: Roster,
  ) {
    this.warn = sparingWarnings(ports.logger, ports.clock);
  }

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
      const all = [...this.schedules].map(([id, schedule]) => ({ id, ...schedule }));
      this.nextDueAt = all.reduce((first, { dueAt }) => Math.min(first, dueAt), Infinity);
      const due = all.filter(({ dueAt }) => dueAt <= now);
      for (const [person, ticks] of Object.entries(groupBy(due, ({ owner }) => userToken(personKey(owner)))))
        if (!this.served.has(person)) void this.serve(person, ticks, signal);
    }
  }

  /** Every engine goes in the same order, so that the same ticks fit in a person's limits on each. */
  private async serve(
    person: string,
    ticks: (Schedule & { id: string })[],
    signal: AbortSignal,
  ): Promise<void> {
    this.served.add(person);
    for (const { owner, id } of ticks.sort((a, b) => a.dueAt - b.dueAt || (a.id < b.id ? -1 : 1))) {
      if (signal.aborted) break;
      // A tick that fails stays due.
      await this.turns
        .runExclusive(() => this.tick(owner, id))
        .catch((error: unknown) => {
          if (!signal.aborted) this.warn(logText(error));
        });
    }
    this.served.delete(person);
  }

  /** The message goes first, so a crash between the two writes loses no tick. */
  private async tick(owner: Person, id: string): Promise<void> {
    try {
      const kept = await this.missions.getKept(owner, id);
      const now = this.ports.clock.now();
      if (!isDue(kept.mission, now)) return;
      const { agent } = kept.mission;
      if (agent !== null && (await this.roster.leavesAfterAsking([{ agent }]))) return;
      await this.missions.noteTick(kept.mission, now, await this.fire(kept));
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
