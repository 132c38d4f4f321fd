import type { EntityManager } from 'typeorm';
import type { Shape } from '@threadlog/api';
import { NO_TOTALS } from '@threadlog/events';
import type { Totals } from '@threadlog/events';

export interface StatsScope {
  /** Every user's, if absent. */
  userId?: string;
  since: string;
  until?: string;
}

const IN_SCOPE =
  'created_at >= $1 AND ($2::timestamptz IS NULL OR created_at < $2) AND ($3::text IS NULL OR user_id = $3)';
const DAY = `to_char(created_at AT TIME ZONE 'UTC', 'YYYY-MM-DD') AS day`;
const CALLS = 'count(*) AS calls, count(*) FILTER (WHERE NOT success) AS errors';
const tokens = (column: string) => `'${column}', coalesce(sum(${column}), 0)`;
/** As in `addTotals`, one unknown cost makes the sum unknown. */
const SPEND = `
  json_build_object(${Object.keys(NO_TOTALS.usage).map(tokens).join()}) AS usage,
  CASE WHEN count(*) = count(cost_usd) THEN trim_scale(coalesce(sum(cost_usd), 0))::text END AS cost_usd`;
const percentile = (share: number) =>
  `percentile_disc(${share}) WITHIN GROUP (ORDER BY duration_ms) FILTER (WHERE started_at IS NOT NULL)`;

type Stats = Shape<'Stats'>;
type Day = Stats['days'][number];

export async function usageStats(
  db: EntityManager,
  { userId, since, until }: StatsScope,
): Promise<Omit<Stats, 'since' | 'until'>> {
  const grouped = <Row>(table: string, columns: string, keys: string) =>
    db.query<Row[]>(`SELECT ${columns} FROM ${table} WHERE ${IN_SCOPE} GROUP BY ${keys} ORDER BY ${keys}`, [
      since,
      until,
      userId,
    ]);
  const spendBy = <Row>(columns: string, keys = columns) =>
    grouped<Row>('model_steps', `${columns}, count(*) AS steps, ${SPEND}`, keys);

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
    days.set(part.day, { steps: 0, ...NO_TOTALS, calls: 0, errors: 0, ...days.get(part.day), ...part });
  }
  return {
    tools: tools.map((tool) => ({ ...tool, error_rate: tool.errors / tool.calls })),
    models: await spendBy('provider, model'),
    users: await spendBy('user_id'),
    days: [...days.values()].sort((a, b) => a.day.localeCompare(b.day)),
  };
}

export async function conversationTotals(db: EntityManager, conversationId: string): Promise<Totals> {
  const [totals] = await db.query<[Totals]>(`SELECT ${SPEND} FROM model_steps WHERE conversation_id = $1`, [
    conversationId,
  ]);
  return totals;
}
