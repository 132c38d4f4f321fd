import { hash } from 'node:crypto';
import { maxBy } from 'es-toolkit/array';
import type { Bus, EngineReply, EngineRequest } from '../bus';
import type { Clock } from '../clock';
import type { Silence } from '../wire';
import { firstReply, PATIENCE_MS } from './first-reply';

const ROLL_CALL_EVERY_MS = 1000;

/** Gets a request answered: by its conversation's usual engine, which has it in memory, or else by any. */
export class EngineCaller {
  /** The engines that answered lately. A wrong entry costs time, and never a command. */
  private engineIds: string[] = [];
  private calledAt = -Infinity;

  constructor(
    private readonly bus: Bus,
    private readonly clock: Clock,
  ) {}

  ask(request: EngineRequest): Promise<EngineReply | Silence> {
    const home = 'conversationId' in request ? this.homeOf(request.conversationId) : undefined;
    return firstReply(this.clock, async (thisTry) => {
      if (home && thisTry === 1) {
        const answer = await this.bus.command(request, PATIENCE_MS, home);
        if (answer !== 'absent') return answer;
      }
      if (home) this.engineIds = this.engineIds.filter((id) => id !== home);
      return this.bus.command(request, PATIENCE_MS);
    });
  }

  /** Every gateway picks the same engine, and an engine that comes or goes moves only its own share. */
  private homeOf(conversationId: string): string | undefined {
    if (this.clock.elapsed() - this.calledAt > ROLL_CALL_EVERY_MS) void this.callRoll();
    return maxBy(this.engineIds, (id) => parseInt(hash('sha1', id + conversationId).slice(0, 8), 16));
  }

  private async callRoll(): Promise<void> {
    this.calledAt = this.clock.elapsed();
    this.engineIds = await this.bus.rollCall(ROLL_CALL_EVERY_MS).catch(() => []);
  }
}
