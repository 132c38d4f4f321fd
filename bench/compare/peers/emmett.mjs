// Emmett projecting a copy of the log from its own PostgreSQL store. It is given the lightest job that yields
// the v1 rows: it skips the event types that those do not need, and writes no other table.
import { getPostgreSQLEventStore } from '@event-driven-io/emmett-postgresql';
import { connect } from 'nats';
import { connectionOptions } from '../../../dist/libs/log-nats/src/index.js';
import { timed } from '../drive.mjs';
import { query } from '../rig.mjs';

const { natsUrl, stream, databaseUrl, events } = JSON.parse(process.argv[2]);

const byConversation = new Map();
const nats = await connect(connectionOptions(natsUrl));
for await (const message of await (
  await nats.jetstream().consumers.get(stream)
).fetch({ max_messages: events })) {
  const event = message.json();
  byConversation.set(event.subject, [
    ...(byConversation.get(event.subject) ?? []),
    { type: event.type, data: event },
  ]);
}
const store = getPostgreSQLEventStore(databaseUrl);
for (const [conversation, copies] of byConversation) await store.appendToStream(conversation, copies);
await query(
  databaseUrl,
  'CREATE TABLE conversation_messages (id uuid PRIMARY KEY, conversation_id uuid, role text, content text, created_at timestamptz); ANALYZE',
);

const open = new Map();
async function handle({ type, data: { subject, turnid, time, data } }, { connection }) {
  if (type === 'MessageReceived') return open.set(turnid, { content: data.content, calls: [] });
  const { content, calls } = open.get(turnid);
  if (type === 'ActionExecuted')
    return calls.push({ name: data.action_name, result_preview: data.output, tool_call_id: data.call_id });
  open.delete(turnid);
  return connection.client.query({
    name: 'rows',
    text: `INSERT INTO conversation_messages SELECT gen_random_uuid(), $1, role, content, $2
           FROM unnest(ARRAY['user', 'tool_calls', 'assistant'], $3::text[]) AS r(role, content)`,
    values: [subject, time, [content, JSON.stringify({ calls }), data.response]],
  });
}

const consumer = store.consumer({
  stopWhen: { noMessagesLeft: true },
  pulling: { batchSize: 10_000, pullingFrequencyInMs: 0 },
});
const canHandle = ['MessageReceived', 'ActionExecuted', 'ThreadCompleted'];
consumer.projector({
  processorId: 'history',
  canHandle,
  projection: {
    name: 'history',
    canHandle,
    async handle(batch, context) {
      for (const event of batch) await handle(event, context);
    },
  },
});
const elapsed = await timed(() => consumer.start());

const completed = [...byConversation.values()].flat().filter(({ type }) => type === 'ThreadCompleted').length;
const [{ count }] = await query(databaseUrl, 'SELECT count(*)::int FROM conversation_messages');
if (count !== 3 * completed) throw new Error(`Emmett wrote ${count} rows for ${completed} turns.`);
process.send((events * 1000) / elapsed);
