import { Controller, ForbiddenException, Get, Query } from '@nestjs/common';
import { ApiTags } from '@nestjs/swagger';
import type { Stats, SystemStatus } from '@threadlog/client';
import { EventLog } from '@threadlog/event-log';
import type { Caller } from '@threadlog/events';
import { apiTime, HistoryDatabase, systemStatus, usageStats } from '@threadlog/history';
import { CurrentCaller } from '../auth/auth.guard';
import { rowTime } from '../http/fields';
import { PeriodQuery } from '../http/paging';
import { Answers } from '../openapi/answers';

const DEFAULT_PERIOD_MS = 30 * 24 * 3600 * 1000;

@ApiTags('Overview')
@Controller('api')
export class OverviewController {
  constructor(
    private readonly database: HistoryDatabase,
    private readonly log: EventLog,
  ) {}

  @Get('me')
  @Answers('Whose token this is', 'Me')
  me(@CurrentCaller() { userId, admin }: Caller) {
    return { user_id: userId, admin };
  }

  @Get('agents')
  @Answers('The agents that a message may name', 'Agents')
  async agents() {
    const agents = (await this.log.state.get<{ names: string[]; default: string }>('agents'))?.value;
    return { names: agents?.names ?? [], default: agents?.default ?? null };
  }

  @Get('stats')
  @Answers('Calls, errors and durations per tool; tokens and cost per model, user and day', 'Stats')
  async stats(@CurrentCaller() caller: Caller, @Query() query: PeriodQuery): Promise<Stats> {
    const until = query.until && rowTime(query.until);
    const end = until ? Date.parse(until) : Date.now();
    const since = rowTime(query.since ?? new Date(Math.max(0, end - DEFAULT_PERIOD_MS)).toISOString());
    const scope = { userId: caller.admin ? undefined : caller.userId, since, until };
    const stats = await this.database.snapshot((db) => usageStats(db, scope));
    return { since: apiTime(since), until: until ? apiTime(until) : null, ...stats };
  }

  @Get('status')
  @Answers('Log size, projector lag and quarantine, for admins', 'SystemStatus')
  async status(@CurrentCaller() caller: Caller): Promise<SystemStatus> {
    if (!caller.admin) throw new ForbiddenException("This route needs an admin's token.");
    const [info, full] = await Promise.all([this.log.info(), this.log.whyFull()]);
    return this.database.snapshot((db) => systemStatus(db, info, full));
  }
}
