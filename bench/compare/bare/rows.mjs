// The least that writes Threadlog's rows for this one kind of turn: no order check, checkpoint or
// running turn, and every row but a conversation's is inserted once, when its turn completes.
import pg from 'pg';
import { deriveId } from '../../../dist/libs/events/src/index.js';
import { openDataSource } from '../../../dist/libs/history/src/data-source.js';

const COLUMNS = {
  conversations: 'id uuid, channel text, user_id text, started_at timestamptz, last_activity timestamptz',
  conversation_heads:
    'conversation_id uuid, user_id text, version int, sequence int8, clock int8, state text, turn_count int, rest_version int, rest_sequence int8, rest_clock int8, erased bool',
  conversation_messages: 'id uuid, conversation_id uuid, role text, content text, created_at timestamptz',
  turns:
    'conversation_id uuid, id uuid, received_version int, received_sequence int8, state text, agent text, user_message_id uuid, user_input text, message_id uuid, usage jsonb, cost_usd numeric, received_at timestamptz, started_at timestamptz, ended_at timestamptz',
  tool_executions:
    'id uuid, conversation_id uuid, turn_id uuid, message_id uuid, user_id text, call_id text, call_order int, execution_id uuid, agent_id text, tool_type text, tool_name text, input_params jsonb, output_result text, success bool, duration_ms int8, iteration int, started_at timestamptz, created_at timestamptz',
  model_steps:
    'id uuid, conversation_id uuid, turn_id uuid, user_id text, execution_id uuid, agent text, iteration int, provider text, model text, input_tokens int8, output_tokens int8, cache_read_tokens int8, cache_write_tokens int8, cost_usd numeric, created_at timestamptz',
  search_texts: 'conversation_id uuid, id uuid, owner_key text, words text',
};
const ON_CONFLICT = {
  conversations: 'ON CONFLICT (id) DO UPDATE SET last_activity = excluded.last_activity',
  conversation_heads:
    'ON CONFLICT (conversation_id) DO UPDATE SET version = excluded.version, sequence = excluded.sequence',
};

const INSERTS = Object.entries(COLUMNS).map(([table, declared]) => {
  const columns = declared.split(', ').map((column) => column.split(' '));
  return { table, names: columns.map(([name]) => name), types: columns.map(([, type]) => type) };
});
let parameters = 0;
const STATEMENT = `WITH ${INSERTS.map(({ table, names, types }) => {
  const arrays = types.map((type) => `$${++parameters}::${type}[]`);
  return `${table}_written AS (INSERT INTO ${table} (${names}) SELECT * FROM unnest(${arrays}) ${ON_CONFLICT[table] ?? ''})`;
})} SELECT`;

const noRows = () => Object.fromEntries(Object.keys(COLUMNS).map((table) => [table, new Map()]));
let rows = noRows();
const add = (table, row, key = rows[table].size) => rows[table].set(key, row);
const open = new Map();
const wordsOf = (text) =>
  text
    .toLowerCase()
    .match(/\w+|\S/g)
    .join(' ');

export async function openTables(databaseUrl) {
  await (await openDataSource(databaseUrl, 'migrate')).runMigrations();
  const db = new pg.Client({ connectionString: databaseUrl });
  await db.connect();
  return db;
}

export function take(event, sequence) {
  const { type, subject: id, turnid: turn, userid: user, time, version, data } = event;
  if (type === 'MessageReceived') open.set(turn, { message: event, events: [] });
  else if (turn) open.get(turn).events.push(event);
  if (type !== 'ThreadCompleted') return;
  const { message, events: own } = open.get(turn);
  open.delete(turn);
  const [userRow, callsRow, replyRow] = ['user', 'tool_calls', 'assistant'].map((role) =>
    deriveId(id, turn, role),
  );
  const calls = [];
  const inputs = new Map();
  for (const { type: kind, version: place, time: at, data: of } of own) {
    if (kind === 'ActionStarted') inputs.set(of.call_id, JSON.stringify(of.arguments));
    if (kind === 'StepCompleted')
      add('model_steps', [
        deriveId(id, 'step', place),
        id,
        turn,
        user,
        of.execution_id,
        of.agent,
        of.iteration,
        of.provider,
        of.model,
        ...Object.values(of.usage),
        of.cost_usd,
        at,
      ]);
    if (kind !== 'ActionExecuted') continue;
    add('tool_executions', [
      deriveId(id, turn, 'call', of.call_id),
      id,
      turn,
      replyRow,
      user,
      of.call_id,
      calls.length,
      of.execution_id,
      of.agent,
      'local',
      of.action_name,
      inputs.get(of.call_id),
      of.output,
      true,
      of.duration_ms,
      of.iteration,
      at,
      at,
    ]);
    calls.push({ name: of.action_name, result_preview: of.output, tool_call_id: of.call_id });
  }
  add('conversations', [id, 'gateway', user, time, time], id);
  add('conversation_heads', [id, user, version, sequence, 0, 'Idle', 0, version, sequence, 0, false], id);
  add('conversation_messages', [userRow, id, 'user', message.data.content, message.time]);
  add('conversation_messages', [callsRow, id, 'tool_calls', JSON.stringify({ calls }), time]);
  add('conversation_messages', [replyRow, id, 'assistant', data.response, time]);
  add('search_texts', [id, userRow, user, wordsOf(message.data.content)]);
  add('search_texts', [id, replyRow, user, wordsOf(data.response)]);
  add('turns', [
    id,
    turn,
    message.version,
    sequence,
    'completed',
    message.data.agent,
    userRow,
    message.data.content,
    replyRow,
    JSON.stringify(data.usage),
    data.cost_usd,
    message.time,
    message.time,
    time,
  ]);
}

/** Commits the turns that have completed since the last call, in one round trip. */
export async function write(db) {
  if (rows.turns.size === 0) return;
  const values = INSERTS.flatMap(({ table, names }) => {
    const batch = [...rows[table].values()];
    return names.map((_, index) => batch.map((row) => row[index]));
  });
  rows = noRows();
  await db.query({ name: 'rows', text: STATEMENT, values });
}
