// An instant Chat Completions model with prepared answers, in a process of its own.
import { createServer } from 'node:http';
import { setImmediate } from 'node:timers/promises';
import { ARGUMENTS, REPLY, REPLY_PIECES, STORY_MESSAGE, STORY_PIECES, TOOL_NAMES } from './turn.mjs';

const base = { id: 'answer-@', created: 1, model: 'instant' };
const usage = { prompt_tokens: 100, completion_tokens: 50, total_tokens: 150 };
const tool_calls = TOOL_NAMES.map((name, index) => ({
  index,
  id: `call_${index}_@`,
  type: 'function',
  function: { name, arguments: ARGUMENTS },
}));

const whole = (message, finish_reason) =>
  JSON.stringify({
    ...base,
    object: 'chat.completion',
    choices: [{ index: 0, message: { role: 'assistant', ...message }, finish_reason }],
    usage,
  });
const frame = (delta, finish_reason = null, rest) =>
  `data: ${JSON.stringify({ ...base, object: 'chat.completion.chunk', choices: [{ index: 0, delta, finish_reason }], ...rest })}\n\n`;
const streamed = (deltas, finish) =>
  `${deltas.map((delta) => frame({ role: 'assistant', ...delta })).join('')}${frame({}, finish, { usage })}data: [DONE]\n\n`;

const ANSWERS = {
  whole: {
    calls: whole({ content: null, tool_calls }, 'tool_calls'),
    reply: whole({ content: REPLY }, 'stop'),
  },
  streamed: {
    calls: streamed(
      tool_calls.map((call) => ({ tool_calls: [call] })),
      'tool_calls',
    ),
    reply: streamed(
      REPLY_PIECES.map((content) => ({ content })),
      'stop',
    ),
  },
};

const STORY_FRAMES = streamed(
  STORY_PIECES.map((content) => ({ content })),
  'stop',
).split(/(?<=\n\n)/);

/** Each chunk is a write of its own, as a real model's is. */
async function tellStory(response, id) {
  for (const chunk of STORY_FRAMES) {
    response.write(chunk.replace('@', id));
    await setImmediate();
  }
  response.end();
}

let answers = 0;
const server = createServer({ keepAliveTimeout: 0 }, (request, response) => {
  const chunks = [];
  request.on('data', (chunk) => chunks.push(chunk));
  request.on('end', () => {
    const body = Buffer.concat(chunks);
    const isStreamed = body.includes('"stream":true');
    const hasResults = body.lastIndexOf('"role":"tool"') > body.lastIndexOf('"role":"user"');
    response.setHeader('content-type', isStreamed ? 'text/event-stream' : 'application/json');
    if (body.includes(STORY_MESSAGE)) return void tellStory(response, ++answers);
    response.end(
      ANSWERS[isStreamed ? 'streamed' : 'whole'][hasResults ? 'reply' : 'calls'].replaceAll('@', ++answers),
    );
  });
});
server.listen(0, '127.0.0.1', () => process.send(`http://127.0.0.1:${server.address().port}/v1`));
process.on('disconnect', () => process.exit());
