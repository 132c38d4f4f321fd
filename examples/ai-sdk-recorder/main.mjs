// An AI SDK loop that runs by itself and records its turn. Any Chat Completions server will do as the model.
//   THREADLOG_TOKEN=… MODEL_URL=http://127.0.0.1:11434/v1 MODEL=qwen3 \
//     node examples/ai-sdk-recorder/main.mjs "Where is order 7?" [conversation id]
import { createOpenAICompatible } from '@ai-sdk/openai-compatible';
import { stepCountIs, streamText, tool } from 'ai';
import { recordTurn } from 'threadlog';
import { z } from 'zod';

const { MODEL_URL = 'http://127.0.0.1:11434/v1', MODEL = 'qwen3', MODEL_API_KEY } = process.env;
const [message = 'Where is order 7?', conversationId] = process.argv.slice(2);
const provider = createOpenAICompatible({
  name: 'local',
  baseURL: MODEL_URL,
  apiKey: MODEL_API_KEY,
  includeUsage: true,
});
const model = provider(MODEL);

const ORDERS = new Map([['7', 'shipped']]);
const findOrder = tool({
  description: "Look up an order's status",
  inputSchema: z.object({ order: z.string() }),
  execute({ order }) {
    if (!ORDERS.has(order)) throw new Error(`There is no order ${order}.`);
    return { order, status: ORDERS.get(order) };
  },
});

const turn = recordTurn({ conversationId, message, agent: 'orders', model });
const result = streamText({
  model,
  prompt: message,
  tools: { find_order: findOrder },
  stopWhen: stepCountIs(10),
});
const recorded = turn.recordStream(result.fullStream);

for await (const text of result.textStream) process.stdout.write(text);
await recorded;
console.log(`\nSee it with: threadlog history ${turn.conversationId}`);
