import { hash } from 'node:crypto';
import { maxBy } from 'es-toolkit/array';
import type { Bus } from '../bus';
import type { Clock } from '../clock';

const FRESH_MS = 1000;

/** The engines that answered lately. A wrong entry costs time, and never a command. */
export class Roster {
  private ids: string[] = [];
  private askedAt = -Infinity;

  constructor(
    private readonly bus: Bus,
    private readonly clock: Clock,
  ) {}

  /** Every gateway picks the same engine, and an engine that comes or goes moves only its own share. */
  homeOf(conversationId: string): string | undefined {
    if (this.clock.elapsed() - this.askedAt > FRESH_MS) void this.refresh();
    return maxBy(this.ids, (id) => parseInt(hash('sha1', id + conversationId).slice(0, 8), 16));
  }

  drop(engineId: string): void {
    this.ids = this.ids.filter((id) => id !== engineId);
  }

  private async refresh(): Promise<void> {
    this.askedAt = this.clock.elapsed();
    this.ids = await this.bus.rollCall(FRESH_MS).catch(() => []);
  }
}
