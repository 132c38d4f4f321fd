import { hash } from 'node:crypto';
import { maxBy } from 'es-toolkit/array';
import type { EventLog } from '@threadlog/event-log';

const FRESH_MS = 1000;

/** The engines that answered lately. A wrong entry costs time, and never a command. */
export class Roster {
  private ids: string[] = [];
  private askedAt = -Infinity;

  constructor(private readonly log: EventLog) {}

  /** Every gateway picks the same one, and an engine that comes or goes moves only its own share. */
  homeOf(conversationId: string): string | undefined {
    if (performance.now() - this.askedAt > FRESH_MS) void this.refresh();
    if (this.ids.length === 1) return this.ids[0];
    return maxBy(this.ids, (id) => parseInt(hash('sha1', id + conversationId).slice(0, 8), 16));
  }

  drop(engineId: string): void {
    this.ids = this.ids.filter((id) => id !== engineId);
  }

  private async refresh(): Promise<void> {
    this.askedAt = performance.now();
    this.ids = await this.log.engines.rollCall(FRESH_MS).catch(() => []);
  }
}
