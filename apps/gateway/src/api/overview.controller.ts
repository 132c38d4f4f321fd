import { Controller, ForbiddenException, SetMetadata } from '@nestjs/common';
import { ApiSecurity } from '@nestjs/swagger';
import { rowTime } from '@threadlog/api';
import type { Shape } from '@threadlog/api';
import { isSamePerson } from '@threadlog/events';
import type { Caller } from '@threadlog/events';
import { REPLY_TIMEOUT_MS } from '@threadlog/log';
import { NatsLog } from '@threadlog/log-nats';
import { apiTime, logStatus, storableText, systemStatus, usageStats } from '@threadlog/history';
import { IS_PUBLIC } from '@threadlog/service/host';
import { Engines } from '../conversations/engines';
import { Tables } from '../conversations/tables';
import { DEFAULT_LIMIT, readRankCursor, writeRankCursor } from '../http/paging';
import { Route } from '../http/route';
import type { Input } from '../http/route';
import { Health } from './health';

const DEFAULT_PERIOD_MS = 30 * 24 * 3600 * 1000;
const NO_STATS = { tools: [], models: [], users: [], days: [], hasMore: false };

@Controller()
export class OverviewController {
  constructor(
    private readonly tables: Tables,
    private readonly log: NatsLog,
    private readonly engines: Engines,
    private readonly health: Health,
  ) {}

  /** It takes no token, since tokens cannot be checked while NATS is down. */
  @Route('GET /api/health', 'Whether the log, the engines, the database and history work', {
    gives: 'Health',
  })
  @SetMetadata(IS_PUBLIC, true)
  @ApiSecurity({})
  report() {
    return this.health.report();
  }

  @Route('GET /api/me', 'Whose token this is', { gives: 'Me' })
  me({ caller: { userId, admin, tenant, endUser } }: Input) {
    return { user_id: userId, admin, ...(endUser && { end_user: true, tenant, roles: endUser.roles }) };
  }

  @Route('GET /api/me/operator', 'Whether the caller may take conversations over', { gives: 'Operator' })
  async operator({ caller }: Input) {
    return { operator: caller.admin || (await this.engines.isOperator(caller)) };
  }

  @Route('GET /api/profile', "Whose token this is, in v1's form", { gives: 'Profile' })
  profile({ caller: { userId, admin } }: Input): Shape<'Profile'> {
    return { id: userId, display_name: userId, role: admin ? 'admin' : 'member' };
  }

  @Route('GET /api/agents', 'The agents that a message may name', { gives: 'Agents' })
  agents({ caller }: Input) {
    return this.engines.agentsFor(caller);
  }

  @Route(
    'GET /api/stats',
    'Calls, errors and durations per tool; tokens and cost per model, user, tenant, release and day',
    {
      takes: 'StatsQuery',
      gives: 'Stats',
    },
  )
  async stats({ caller, fields }: Input<'StatsQuery'>) {
    const { cursor, limit = DEFAULT_LIMIT } = fields;
    const now = rowTime(new Date().toISOString());
    const { offset, since, until } = cursor === undefined ? firstPlace(fields, now) : readRankCursor(cursor);
    const release = fields.release && storableText(fields.release);
    const scope = { ...ownerIn(fields, caller), release, since, until };
    const { hasMore, ...stats } = isOutOfReach(fields, caller)
      ? NO_STATS
      : await this.tables.snapshot((db) => usageStats(db, scope, { offset, limit }));
    // Later pages end where this one did, or new spending would move people from one page to another.
    const next = { offset: offset + limit, since, until: until && until < now ? until : now };
    return {
      since: apiTime(since),
      until: until ? apiTime(until) : null,
      ...stats,
      ...(caller.endUser && { releases: undefined }),
      next_cursor: hasMore ? writeRankCursor(next) : null,
    };
  }

  @Route('GET /api/status', 'Log size, engines and their queues, projector lag and quarantine, for admins', {
    gives: 'SystemStatus',
  })
  async status({ caller }: Input) {
    if (!caller.admin) throw new ForbiddenException("This route needs an admin's token.");
    const [engines, slots] = await Promise.all([this.engines.count(), this.log.bus.loads(REPLY_TIMEOUT_MS)]);
    const ofLog = await logStatus(this.log);
    return { ...(await this.tables.snapshot((db) => systemStatus(db, ofLog))), engines, slots };
  }
}

function firstPlace({ since, until }: Shape<'StatsQuery'>, now: string) {
  const usualSince = new Date(Math.max(0, Date.parse(until ?? now) - DEFAULT_PERIOD_MS));
  return { offset: 0, since: since ?? rowTime(usualSince.toISOString()), until };
}

function ownerIn({ user, tenant }: Shape<'StatsQuery'>, caller: Caller) {
  if (!caller.admin) return { userId: caller.userId, tenant: caller.tenant ?? null };
  return { userId: user && storableText(user), tenant: tenant && storableText(tenant) };
}

function isOutOfReach({ user, tenant }: Shape<'StatsQuery'>, caller: Caller): boolean {
  return (
    !caller.admin && !isSamePerson(caller, { userId: user ?? caller.userId, tenant: tenant ?? caller.tenant })
  );
}
