import type { EntityManager } from 'typeorm';
import type { Shape } from '@threadlog/api';
import { NO_TOTALS } from '@threadlog/events';
import { CALLED_OFF } from '@threadlog/turn';
import type { Outcome } from '@threadlog/turn';
import { hasOutcome, WAS_TIMED } from './outcomes';
import { tenantIs } from './owners';

/** A filter that is absent matches all. */
export interface StatsScope {
  userId?: string;
  /** Null matches those who have none. */
  tenant?: string | null;
  release?: string;
  since: string;
  until?: string;
}

/** Of each list that can grow with the customers. */
export interface StatsPage {
  offset: number;
  limit: number;
}

const TOKEN_COLUMNS = Object.keys(NO_TOTALS.usage);
const NO_TOKENS = TOKEN_COLUMNS.map(() => '0::bigint').join();
const WHOSE = 'conversation_id, user_id, provider, model, created_at';
const BILLED = `${WHOSE}, ${TOKEN_COLUMNS.join()}, cost_usd, NULL::numeric AS estimated_cost_usd`;
/** With what erased conversations cost, so that erasing does not rewrite a bill. Those sums name no release. */
const ALL_SPEND = `(SELECT ${BILLED}, 1::bigint AS steps, release FROM model_steps WHERE NOT is_copy
  UNION ALL SELECT ${BILLED}, steps, NULL FROM erased_spend
  UNION ALL SELECT ${WHOSE}, ${NO_TOKENS}, 0::numeric, cost_usd, 0::bigint, release FROM estimated_spend) spend`;
const ALL_CALLS = '(SELECT * FROM tool_executions WHERE NOT is_copy) calls';
const FAILED_TURNS = `(SELECT conversation_id, release, ended_at AS created_at FROM turns
  WHERE state = 'failed' AND NOT is_copy) failures`;
/** A release whose every turn fails has spent nothing, and must still be listed. */
const SPEND_AND_FAILURES = `(SELECT *, 0 AS failures FROM ${ALL_SPEND}
  UNION ALL SELECT conversation_id, NULL, NULL, NULL, created_at, ${NO_TOKENS}, 0::numeric, NULL, 0::bigint, release, 1
  FROM ${FAILED_TURNS}) work`;
const DAY = `to_char(created_at AT TIME ZONE 'UTC', 'YYYY-MM-DD') AS day`;
const countOf = (outcome: Outcome) => `count(*) FILTER (WHERE ${hasOutcome(outcome)})`;
const CALLS = `count(*) AS calls, ${countOf('failed')} AS errors,
  ${CALLED_OFF.map((outcome) => `${countOf(outcome)} AS ${outcome}`).join()}`;
const NO_CALLS = { calls: 0, errors: 0, denied: 0, expired: 0, stopped: 0 };
const tokens = (column: string) => `'${column}', coalesce(sum(${column}), 0)`;
const KNOWN_COST = 'trim_scale(coalesce(sum(cost_usd), 0))::text';
/** As in `addTotals`, one unknown cost makes the sum unknown. */
const SPEND = `
  json_build_object(${TOKEN_COLUMNS.map(tokens).join()}) AS usage,
  CASE WHEN count(*) = count(cost_usd) THEN ${KNOWN_COST} END AS cost_usd,
  ${KNOWN_COST} AS known_cost_usd`;
const STEPS_AND_SPEND = `sum(steps)::bigint AS steps, ${SPEND},
  trim_scale(coalesce(sum(estimated_cost_usd), 0))::text AS estimated_cost_usd`;
const WITH_FAILURES = `${STEPS_AND_SPEND}, sum(failures)::bigint AS failed_turns`;
const percentile = (share: number) =>
  `percentile_disc(${share}) WITHIN GROUP (ORDER BY duration_ms) FILTER (WHERE ${WAS_TIMED})`;

type Stats = Shape<'Stats'>;
type Day = Stats['days'][number];
type Tenant = NonNullable<Stats['tenants']>[number];
type Release = NonNullable<Stats['releases']>[number];
type OfTenant<Row> = Omit<Row, 'tenant'> & { tenant: string | null };

const DEAREST_FIRST =
  'coalesce(sum(cost_usd), 0) + coalesce(sum(estimated_cost_usd), 0) DESC, sum(input_tokens + output_tokens) DESC';

/** SQL for a table's rows in the scope, each with its tenant. */
function scoped(table: string, { userId }: StatsScope): string {
  const heads = `(SELECT conversation_id, tenant FROM conversation_heads
    WHERE ($3::text IS NULL OR user_id = $3) AND ($4 OR ${tenantIs('tenant', '$5')})) h`;
  const ofRelease = '($6::text IS NULL OR release = $6)';
  if (userId === undefined)
    return `${table} JOIN ${heads} USING (conversation_id)
      WHERE created_at >= $1 AND created_at < $2 AND ${ofRelease}`;
  // A user's rows are reached through their conversations, whatever the planner estimates. `OFFSET 0` keeps the
  // subquery apart, and the index of everyone's times cannot serve a comparison of pairs.
  return `${heads}, LATERAL (SELECT * FROM ${table} WHERE conversation_id = h.conversation_id
    AND (conversation_id, created_at) >= (h.conversation_id, $1)
    AND (conversation_id, created_at) < (h.conversation_id, $2) AND ${ofRelease} OFFSET 0) own`;
}

/** Tools come most called first, and the other lists dearest first. Only the first page has the days. */
export async function usageStats(db: EntityManager, scope: StatsScope, { offset, limit }: StatsPage) {
  const { userId, tenant, release, since, until = 'infinity' } = scope;
  const grouped = <Row>(table: string, columns: string, grouping: string) =>
    db.query<Row[]>(`SELECT ${columns} FROM ${scoped(table, scope)} GROUP BY ${grouping}`, [
      since,
      until,
      userId,
      tenant === undefined,
      tenant,
      release,
    ]);
  const onPage = `OFFSET ${offset} LIMIT ${limit + 1}`;
  const spendBy = <Row>(keys: string, having = 'true') =>
    grouped<Row>(
      ALL_SPEND,
      `${keys}, ${STEPS_AND_SPEND}`,
      `${keys} HAVING ${having} ORDER BY ${DEAREST_FIRST}, ${keys} ${onPage}`,
    );

  const tools = await grouped<Omit<Stats['tools'][number], 'error_rate'>>(
    ALL_CALLS,
    `tool_name, ${CALLS}, ${percentile(0.5)} AS p50_ms, ${percentile(0.95)} AS p95_ms`,
    `tool_name ORDER BY calls DESC, tool_name ${onPage}`,
  );
  const models = await spendBy<Stats['models'][number]>('provider, model');
  const users = await spendBy<OfTenant<Stats['users'][number]>>('user_id, tenant');
  const tenants = await spendBy<Tenant>('tenant', 'tenant IS NOT NULL');
  const releases = await grouped<Omit<Release, keyof typeof NO_CALLS>>(
    SPEND_AND_FAILURES,
    `release, ${WITH_FAILURES}`,
    `release HAVING release IS NOT NULL ORDER BY ${DEAREST_FIRST}, release ${onPage}`,
  );
  const calls =
    releases.length > 0
      ? await grouped<Pick<Release, 'release'>>(ALL_CALLS, `release, ${CALLS}`, 'release')
      : [];
  const callsOf = new Map(calls.map((row) => [row.release, row]));
  const withCalls = releases
    .slice(0, limit)
    .map((row) => ({ ...row, ...NO_CALLS, ...callsOf.get(row.release) }));
  const partsOfDays =
    offset > 0
      ? []
      : [
          ...(await grouped<Pick<Day, 'day'>>(SPEND_AND_FAILURES, `${DAY}, ${WITH_FAILURES}`, 'day')),
          ...(await grouped<Pick<Day, 'day'>>(ALL_CALLS, `${DAY}, ${CALLS}`, 'day')),
        ];
  return {
    tools: tools.slice(0, limit).map((tool) => ({ ...tool, error_rate: tool.errors / tool.calls })),
    models: models.slice(0, limit),
    users: users.slice(0, limit).map((user) => ({ ...user, tenant: user.tenant ?? undefined })),
    tenants: tenants.length > 0 ? tenants.slice(0, limit) : undefined,
    releases: withCalls.length > 0 ? withCalls : undefined,
    days: wholeDays(partsOfDays),
    hasMore: [tools, models, users, tenants, releases].some((list) => list.length > limit),
  };
}

function wholeDays(parts: Pick<Day, 'day'>[]): Day[] {
  const days = new Map<string, Day>();
  const idle = {
    steps: 0,
    ...NO_TOTALS,
    known_cost_usd: '0',
    estimated_cost_usd: '0',
    ...NO_CALLS,
    failed_turns: 0,
  };
  for (const part of parts) days.set(part.day, { ...idle, ...days.get(part.day), ...part });
  return [...days.values()].sort((a, b) => a.day.localeCompare(b.day));
}

type ConversationTotals = Pick<
  Shape<'ConversationState'>,
  'usage' | 'cost_usd' | 'known_cost_usd' | 'has_cut_steps'
>;

export async function conversationTotals(db: EntityManager, conversationId: string) {
  const [totals] = await db.query<[ConversationTotals]>(
    `SELECT ${SPEND}, EXISTS (SELECT FROM cut_steps WHERE conversation_id = $1) AS has_cut_steps
     FROM model_steps WHERE conversation_id = $1`,
    [conversationId],
  );
  return totals;
}
