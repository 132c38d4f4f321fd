import { randomUUID } from 'node:crypto';
import { positionOf, START } from '../../dist/libs/log/src/index.js';

const usage = (input_tokens, output_tokens) => ({
  input_tokens,
  output_tokens,
  cache_read_tokens: 0,
  cache_write_tokens: 0,
});

/** The 11 events of a turn in which the model calls three tools at once and then answers. */
function turnDrafts(number) {
  const turnid = randomUUID();
  const run = { execution_id: randomUUID(), agent: 'default' };
  const draft = (type, data) => ({ type, turnid, data });
  const step = (iteration, text, calls) =>
    draft('StepCompleted', {
      step_id: randomUUID(),
      ...run,
      iteration,
      provider: 'openai-compatible',
      model: 'bench',
      text,
      reasoning: [],
      calls,
      usage: usage(900, 60),
      cost_usd: '0.0036',
    });
  const order = randomUUID();
  const calls = ['find_order', 'track_parcels', 'check_payment'].map((action_name, index) => ({
    call_id: `call_${number}_${index}`,
    action_name,
  }));
  const action = (type, call, data) => draft(type, { ...call, ...run, iteration: 1, ...data });
  const output = () => JSON.stringify({ order, items: Array.from({ length: 8 }, () => randomUUID()) });
  const response = `Order ${order} left the warehouse this morning in eight parcels, and should arrive in two days.`;
  return [
    draft('MessageReceived', {
      content: `Where is my order ${order}? It was due on Monday.`,
      external: true,
    }),
    draft('ThreadStarted', run),
    step(
      1,
      '',
      calls.map((call) => ({ ...call, arguments_text: JSON.stringify({ order }) })),
    ),
    ...calls.map((call) =>
      action('ActionStarted', call, { arguments: { order }, attempt: 1, tool_type: 'local' }),
    ),
    ...calls.map((call) => action('ActionExecuted', call, { output: output(), duration_ms: 12 })),
    step(2, response, []),
    draft('ThreadCompleted', { response, usage: usage(1800, 120), cost_usd: '0.0072' }),
  ];
}

/**
 * Appends whole turns to an open NatsLog until it has added about `events` events, with `inFlight`
 * conversations interleaved. No engine takes these threads up. Returns what it added.
 */
export async function fillLog(log, { events, inFlight = 200, turnsEach = 5, users = 100 }) {
  const added = { events: 0, turns: 0, conversationIds: [] };
  async function addConversation() {
    const conversationId = randomUUID();
    const userId = `user-${added.conversationIds.push(conversationId) % users}`;
    let after = START;
    for (let turn = 0; turn < turnsEach && added.events < events; turn++) {
      const opening = turn === 0 ? [{ type: 'ConversationStarted', data: {} }] : [];
      const drafts = [...opening, ...turnDrafts(turn)];
      added.events += drafts.length;
      added.turns++;
      for (const draft of drafts) {
        after = positionOf(await log.append({ conversationId, userId, after, draft, source: 'recorder' }));
      }
    }
  }
  const keepAdding = async () => {
    while (added.events < events) await addConversation();
  };
  await Promise.all(Array.from({ length: inFlight }, keepAdding));
  return added;
}
