import type { EntityManager } from 'typeorm';
import type { Shape } from '@threadlog/api';
import { NO_TOTALS } from '@threadlog/events';
import type { Person } from '@threadlog/events';
import { CALLED_OFF } from '@threadlog/turn';
import type { Outcome } from '@threadlog/turn';
import { hasOutcome, WAS_TIMED } from './outcomes';

export interface StatsScope {
  /** Every user's, if absent. */
  person?: Person;
  userId?: string;
  tenant?: string;
  since: string;
  until?: string;
}

const IN_SCOPE = `created_at >= $1 AND ($2::timestamptz IS NULL OR created_at < $2)
  AND ($3::text IS NULL OR (user_id = $3 AND tenant IS NOT DISTINCT FROM $4)) AND ($5::text IS NULL OR tenant = $5)
  AND ($6::text IS NULL OR user_id = $6)`;
const WITH_TENANT =
  'LEFT JOIN (SELECT conversation_id, tenant FROM conversation_heads) owners USING (conversation_id)';
const BILLED = `conversation_id, user_id, provider, model, ${Object.keys(NO_TOTALS.usage).join()}, cost_usd, created_at`;
/** With what erased conversations cost, so that erasing does not rewrite a bill. */
const ALL_SPEND = `(SELECT ${BILLED}, 1 AS steps FROM model_steps UNION ALL SELECT ${BILLED}, steps FROM erased_spend) spend`;
const DAY = `to_char(created_at AT TIME ZONE 'UTC', 'YYYY-MM-DD') AS day`;
const countOf = (outcome: Outcome) => `count(*) FILTER (WHERE ${hasOutcome(outcome)})`;
const CALLS = `count(*) AS calls, ${countOf('failed')} AS errors,
  ${CALLED_OFF.map((outcome) => `${countOf(outcome)} AS ${outcome}`).join()}`;
const NO_CALLS = { calls: 0, errors: 0, denied: 0, expired: 0, stopped: 0 };
const tokens = (column: string) => `'${column}', coalesce(sum(${column}), 0)`;
const KNOWN_COST = 'trim_scale(coalesce(sum(cost_usd), 0))::text';
/** As in `addTotals`, one unknown cost makes the sum unknown. */
const SPEND = `
  json_build_object(${Object.keys(NO_TOTALS.usage).map(tokens).join()}) AS usage,
  CASE WHEN count(*) = count(cost_usd) THEN ${KNOWN_COST} END AS cost_usd,
  ${KNOWN_COST} AS known_cost_usd`;
const percentile = (share: number) =>
  `percentile_disc(${share}) WITHIN GROUP (ORDER BY duration_ms) FILTER (WHERE ${WAS_TIMED})`;

type Stats = Shape<'Stats'>;
type Day = Stats['days'][number];
type Tenant = NonNullable<Stats['tenants']>[number];
type OfTenant<Row> = Omit<Row, 'tenant'> & { tenant: string | null };

export async function usageStats(
  db: EntityManager,
  { person, userId, tenant, since, until }: StatsScope,
): Promise<Omit<Stats, 'since' | 'until'>> {
  const grouped = <Row>(table: string, columns: string, keys: string) =>
    db.query<Row[]>(
      `SELECT ${columns} FROM ${table} ${WITH_TENANT} WHERE ${IN_SCOPE} GROUP BY ${keys} ORDER BY ${keys}`,
      [since, until, person?.userId, person?.tenant, tenant, userId],
    );
  const spendBy = <Row>(columns: string, keys = columns) =>
    grouped<Row>(ALL_SPEND, `${columns}, sum(steps)::bigint AS steps, ${SPEND}`, keys);

  const tools = await grouped<Omit<Stats['tools'][number], 'error_rate'>>(
    'tool_executions',
    `tool_name, ${CALLS}, ${percentile(0.5)} AS p50_ms, ${percentile(0.95)} AS p95_ms`,
    'tool_name',
  );
  const days = new Map<string, Day>();
  for (const part of [
    ...(await spendBy<Pick<Day, 'day'>>(DAY, 'day')),
    ...(await grouped<Pick<Day, 'day'>>('tool_executions', `${DAY}, ${CALLS}`, 'day')),
  ]) {
    days.set(part.day, {
      steps: 0,
      ...NO_TOTALS,
      known_cost_usd: '0',
      ...NO_CALLS,
      ...days.get(part.day),
      ...part,
    });
  }
  const users = await spendBy<OfTenant<Stats['users'][number]>>('user_id, tenant');
  const tenants = (await spendBy<OfTenant<Tenant>>('tenant')).filter(
    (row): row is Tenant => row.tenant !== null,
  );
  return {
    tools: tools.map((tool) => ({ ...tool, error_rate: tool.errors / tool.calls })),
    models: await spendBy('provider, model'),
    users: users.map((user) => ({ ...user, tenant: user.tenant ?? undefined })),
    tenants: tenants.length > 0 ? tenants : undefined,
    days: [...days.values()].sort((a, b) => a.day.localeCompare(b.day)),
  };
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
