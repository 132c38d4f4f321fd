import type { Bus, EngineReply, EngineRequest } from '../bus';
import type { Clock } from '../clock';
import type { Silence } from '../wire';
import { firstReply, PATIENCE_MS } from './first-reply';
import { Roster } from './roster';

/** Gets a request answered: by its conversation's usual engine, which has it in memory, or else by any. */
export class EngineCaller {
  private readonly roster: Roster;

  constructor(
    private readonly bus: Bus,
    private readonly clock: Clock,
  ) {
    this.roster = new Roster(bus, clock);
  }

  ask(request: EngineRequest): Promise<EngineReply | Silence> {
    const home = 'conversationId' in request ? this.roster.homeOf(request.conversationId) : undefined;
    return firstReply(this.clock, async (thisTry) => {
      if (home && thisTry === 1) {
        const answer = await this.bus.command(request, PATIENCE_MS, home);
        if (answer !== 'absent') return answer;
      }
      if (home) this.roster.drop(home);
      return this.bus.command(request, PATIENCE_MS);
    });
  }
}
