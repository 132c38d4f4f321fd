// LangGraph with its PostgreSQL checkpointer, and LangChain's package for each provider.
import { ChatAnthropic } from '@langchain/anthropic';
import { tool } from '@langchain/core/tools';
import { ChatGoogleGenerativeAI } from '@langchain/google-genai';
import { END, MessagesDeltaValue, MessagesValue, START, StateGraph, StateSchema } from '@langchain/langgraph';
import { PostgresSaver } from '@langchain/langgraph-checkpoint-postgres';
import { ToolNode } from '@langchain/langgraph/prebuilt';
import { ChatOpenAI } from '@langchain/openai';
import { mapValues } from 'es-toolkit';
import pg from 'pg';
import { AGENTS, PROVIDERS } from '../workload/turns.mjs';
import { serve, settings } from './route.mjs';

const CREATE = {
  anthropic: (options, url) => new ChatAnthropic({ ...options, anthropicApiUrl: url }),
  openai: (options, baseURL) =>
    new ChatOpenAI({ ...options, useResponsesApi: true, configuration: { baseURL } }),
  google: (options, baseUrl) => new ChatGoogleGenerativeAI({ ...options, baseUrl }),
  'openai-compatible': (options, baseURL) => new ChatOpenAI({ ...options, configuration: { baseURL } }),
};

// Its connections stay open while the other sides play.
const pool = new pg.Pool({ connectionString: settings.databaseUrl, idleTimeoutMillis: 0 });
const checkpointer = new PostgresSaver(pool);
await checkpointer.setup();

function graphOf(agent, provider) {
  const tools = agent.tools.map(({ execute, parameters, ...named }) =>
    tool(execute, { ...named, schema: parameters }),
  );
  const options = { model: PROVIDERS[provider].model, apiKey: 'none' };
  const model = CREATE[provider](options, `${settings.modelUrl}/${provider}`).bindTools(tools);
  const system = agent.instructions ? [{ role: 'system', content: agent.instructions }] : [];
  // Its delta mode stores only what each step adds. That costs less on the real turn, and more on the instant one.
  const stored = settings.hasSmallState ? MessagesValue : MessagesDeltaValue;
  return new StateGraph(new StateSchema({ messages: stored }))
    .addNode('model', async ({ messages }) => ({ messages: [await model.invoke([...system, ...messages])] }))
    .addNode('tools', new ToolNode(tools))
    .addEdge(START, 'model')
    .addConditionalEdges('model', ({ messages }) => (messages.at(-1).tool_calls?.length ? 'tools' : END))
    .addEdge('tools', 'model')
    .compile({ checkpointer });
}

const GRAPHS = mapValues(AGENTS, (agent) => mapValues(PROVIDERS, (_, provider) => graphOf(agent, provider)));

function showUpdate({ model, tools }, page) {
  for (const { id, name, args } of model?.messages[0].tool_calls ?? [])
    page.call({ toolCallId: id, toolName: name, input: args });
  for (const { tool_call_id, content } of tools?.messages ?? [])
    page.result({ toolCallId: tool_call_id, output: content });
}

serve(async ({ chatId, agent, provider, text, isUnread }, page) => {
  const graph = GRAPHS[agent][provider];
  const input = { messages: [{ role: 'user', content: text }] };
  const options = { configurable: { thread_id: chatId }, durability: 'sync' };
  if (isUnread) return graph.invoke(input, options);
  for await (const [mode, item] of await graph.stream(input, {
    ...options,
    streamMode: ['messages', 'updates'],
  })) {
    if (mode === 'updates') showUpdate(item, page);
    else if (item[0].type === 'ai' && item[0].text) page.text(item[0].text);
  }
});
