// LangGraph with its PostgreSQL checkpointer. It is called in-process, so it pays for no HTTP of its own.
import { randomUUID } from 'node:crypto';
import { AIMessage } from '@langchain/core/messages';
import { tool } from '@langchain/core/tools';
import { END, MessagesDeltaValue, MessagesValue, START, StateGraph, StateSchema } from '@langchain/langgraph';
import { PostgresSaver } from '@langchain/langgraph-checkpoint-postgres';
import { ToolNode } from '@langchain/langgraph/prebuilt';
import { ChatOpenAI } from '@langchain/openai';
import pg from 'pg';
import { playerOf } from '../drive.mjs';
import {
  ARGUMENTS,
  MESSAGE,
  OUTPUT,
  PARAMETERS,
  REPLY,
  STORY_MESSAGE,
  STORY_PIECES,
  TOOL_NAMES,
} from '../turn.mjs';

const { databaseUrl, modelUrl, isStreamed, isDelta, isStory, clients, turns } = JSON.parse(process.argv[2]);

const tools = TOOL_NAMES.map((name) => tool(() => OUTPUT, { name, description: name, schema: PARAMETERS }));
const inProcess = {
  invoke: (messages) =>
    messages.at(-1).type === 'tool'
      ? new AIMessage(REPLY)
      : new AIMessage({
          content: '',
          tool_calls: TOOL_NAMES.map((name) => ({ name, id: randomUUID(), args: JSON.parse(ARGUMENTS) })),
        }),
};
const model = modelUrl
  ? new ChatOpenAI({ model: 'instant', apiKey: 'none', configuration: { baseURL: modelUrl } }).bindTools(
      tools,
    )
  : inProcess;

// Its connections stay open while the other sides play.
const checkpointer = new PostgresSaver(new pg.Pool({ connectionString: databaseUrl, idleTimeoutMillis: 0 }));
const graph = new StateGraph(new StateSchema({ messages: isDelta ? MessagesDeltaValue : MessagesValue }))
  .addNode('model', async ({ messages }) => ({ messages: [await model.invoke(messages)] }))
  .addNode('tools', new ToolNode(tools))
  .addEdge(START, 'model')
  .addConditionalEdges('model', ({ messages }) => (messages.at(-1).tool_calls?.length ? 'tools' : END))
  .addEdge('tools', 'model')
  .compile({ checkpointer });

const [content, expected] = isStory ? [STORY_MESSAGE, STORY_PIECES.join('')] : [MESSAGE, REPLY];

async function turn(thread_id) {
  const input = { messages: [{ role: 'user', content }] };
  const options = { configurable: { thread_id }, durability: 'sync' };
  let reply = '';
  if (!isStreamed) reply = (await graph.invoke(input, options)).messages.at(-1).content;
  else {
    for await (const [chunk] of await graph.stream(input, { ...options, streamMode: 'messages' })) {
      if (chunk.type === 'ai') reply += chunk.content;
    }
  }
  if (reply !== expected) throw new Error('LangGraph gave another reply.');
}

if (turns === undefined) {
  const play = playerOf({ newConversation: randomUUID, turn }, clients);
  process.on('message', async (seconds) => process.send(await play(seconds)));
  process.on('disconnect', () => process.exit());
  process.send('ready');
} else {
  await checkpointer.setup();
  for (let done = 0; done < turns; done++) await turn('one');
  process.send('done');
}
