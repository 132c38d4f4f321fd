// An agent's loop for a runtime of durable steps: one for each model call, one for each tool, and one for the rows.
import pg from 'pg';
import { streamToPage, toolSets } from './ai-sdk.mjs';
import { settings, toolOf } from './route.mjs';

const TOOLS = toolSets({ withExecute: false });

// Its connections stay open while the other sides play.
const pool = new pg.Pool({ connectionString: settings.databaseUrl, idleTimeoutMillis: 0 });
await pool.query(
  'CREATE TABLE IF NOT EXISTS messages (chat_id uuid, place integer, message json, PRIMARY KEY (chat_id, place))',
);

const READ = { name: 'read', text: 'SELECT message FROM messages WHERE chat_id = $1 ORDER BY place' };
const WRITE = {
  name: 'write',
  text: `INSERT INTO messages SELECT $1, $2 + place, message
         FROM json_array_elements($3) WITH ORDINALITY AS added(message, place) ON CONFLICT DO NOTHING`,
};

/** `step(name, work)` runs one durable step, and `all` awaits several. */
export async function durableTurn(turn, page, { step, all }) {
  // Read outside a step, which spares the runtime a copy of the whole conversation in each turn's journal.
  const before = (await pool.query(READ, [turn.chatId])).rows.map(({ message }) => message);
  const added = [{ role: 'user', content: turn.text }];
  for (;;) {
    const options = { messages: [...before, ...added], tools: TOOLS[turn.agent] };
    const [answer] = await step('model', () => streamToPage(turn, page, options));
    added.push(answer);
    const calls = answer.content.filter(({ type }) => type === 'tool-call');
    if (calls.length === 0) break;
    const run = ({ toolName, input }) =>
      step(toolName, async () => toolOf(turn.agent, toolName).execute(input));
    const outputs = await all(calls.map(run));
    const content = calls.map(({ toolCallId, toolName }, index) => {
      page.result({ toolCallId, output: outputs[index] });
      return { type: 'tool-result', toolCallId, toolName, output: { type: 'json', value: outputs[index] } };
    });
    added.push({ role: 'tool', content });
  }
  await step('rows', async () => {
    await pool.query(WRITE, [turn.chatId, before.length, JSON.stringify(added)]);
  });
}
