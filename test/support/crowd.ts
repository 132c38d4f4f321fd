import { until } from './until';

/**
 * Writes conversations straight to the tables, each with a turn, a call, a model step, an open gate and a text.
 * `user`, `tenant` and `tool` are SQL, in which `n` is the conversation's number.
 */
export function addCrowd(storage, count, { user, tenant, tool = "'lookup'", daysAgo = 0 }) {
  return storage.sql(`
    CREATE TEMP TABLE crowd AS SELECT gen_random_uuid() AS id, n, ${user} AS user_id, ${tenant} AS tenant,
      now() - interval '${daysAgo} days' - n * interval '1 ms' AS at FROM generate_series(1, ${count}) n;
    INSERT INTO conversations (id, channel, user_id, started_at, last_activity)
      SELECT id, 'gateway', user_id, at, at FROM crowd;
    INSERT INTO conversation_heads (conversation_id, user_id, tenant, version, sequence, clock, state, turn_count,
        rest_version, rest_sequence, rest_clock, erased)
      SELECT id, user_id, tenant, 1, 1, 0, 'Idle', 1, 1, 1, 0, false FROM crowd;
    INSERT INTO conversation_messages SELECT id, id, 'user', 'Refund my order', at FROM crowd;
    INSERT INTO turns (conversation_id, id, received_version, received_sequence, state, user_message_id, user_input,
        received_at)
      SELECT id, id, 1, 1, 'paused', id, 'Refund my order', at FROM crowd;
    INSERT INTO gates (id, conversation_id, turn_id, user_id, tenant, call_id, tool_name, description, parameters,
        agent_chain, approvers, created_at, expires_at)
      SELECT id, id, id, user_id, tenant, 'call', 'refund', '', '{}', '[]', '{auditor}', at, at FROM crowd;
    INSERT INTO tool_executions (id, conversation_id, turn_id, user_id, call_id, call_order, execution_id, agent_id,
        tool_type, tool_name, success, duration_ms, iteration, started_at, created_at)
      SELECT id, id, id, user_id, 'call', 0, id, 'default', 'local', ${tool}, true, n, 1, at, at FROM crowd;
    INSERT INTO model_steps (id, conversation_id, turn_id, user_id, execution_id, agent, iteration, provider, model,
        input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, cost_usd, created_at)
      SELECT id, id, id, user_id, id, 'default', 1, 'crowd', 'crowd', 10, 5, 0, 0, n % 7, at FROM crowd;
    INSERT INTO erased_spend SELECT id, id, user_id, 'crowd', 'crowd', 1, 10, 5, 0, 0, 0, at FROM crowd;
    INSERT INTO search_texts (conversation_id, id, owner_key, words)
      SELECT id, id, left(translate(encode(sha256(convert_to(user_id, 'UTF8')), 'base64'), '+/', '-_'), 6),
        'refund my order' FROM crowd;
    DROP TABLE crowd`);
}

export const allIndexed = (storage) =>
  until(
    async () => (await storage.sql('SELECT FROM search_texts WHERE NOT is_indexed LIMIT 1')).length === 0,
  );

const READERS = "FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'threadlog'";

/** How many rows the gateway's sessions read for `work`. A session reports its counts at the latest when it ends. */
export async function rowsReadBy(stack, work) {
  const count = async () => {
    await stack.sql(`SELECT pg_terminate_backend(pid) ${READERS}`);
    await until(async () => (await stack.sql(`SELECT ${READERS}`)).length === 0);
    const [{ rows }] = await stack.sql(`SELECT ((SELECT sum(seq_tup_read) FROM pg_stat_user_tables)
      + (SELECT sum(idx_tup_read) FROM pg_stat_user_indexes))::int AS rows`);
    return rows;
  };
  const before = await count();
  await until(work);
  return (await count()) - before;
}
