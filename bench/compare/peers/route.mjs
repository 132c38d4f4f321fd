// The peers serve no HTTP of their own. This is the least that a useChat page needs: it has no sign-in, checks nothing,
// and writes chunks straight to the response, so a stream cannot be resumed or read from another process.
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { AGENTS } from '../workload/turns.mjs';

export const settings = JSON.parse(process.argv[2]);

/** What a turn tells its page. */
function pageOn(write) {
  let isWriting = false;
  return {
    step: () => write({ type: 'start-step' }),
    call: ({ toolCallId, toolName, input }) =>
      write({ type: 'tool-input-available', toolCallId, toolName, input }),
    result: ({ toolCallId, output }) => write({ type: 'tool-output-available', toolCallId, output }),
    text(delta) {
      if (!isWriting) write({ type: 'text-start', id: 'reply' });
      isWriting = true;
      write({ type: 'text-delta', id: 'reply', delta });
    },
  };
}

/** A request with `isUnread` has nobody listening, and is answered when its turn is stored. */
async function answer(playTurn, request, response) {
  const { id, agent: agentAndProvider, messages, isUnread } = await json(request);
  const [agent, provider] = agentAndProvider.split('_');
  const write = (chunk) => isUnread || response.write(`data: ${JSON.stringify(chunk)}\n\n`);
  const turn = { chatId: id, agent, provider, text: messages.at(-1).parts[0].text, isUnread };
  response.setHeader('content-type', 'text/event-stream');
  try {
    write({ type: 'start' });
    await playTurn(turn, pageOn(write), messages);
    write({ type: 'text-end', id: 'reply' });
    write({ type: 'finish' });
    response.end('data: [DONE]\n\n');
  } catch (error) {
    console.error(error);
    response.destroy();
  }
}

export function serve(playTurn) {
  const server = createServer({ keepAliveTimeout: 0 }, (request, response) =>
    answer(playTurn, request, response),
  );
  server.listen(0, '127.0.0.1', () => process.send(`http://127.0.0.1:${server.address().port}`));
  process.on('disconnect', () => process.exit());
}

export const toolOf = (agent, toolName) => AGENTS[agent].tools.find(({ name }) => name === toolName);
