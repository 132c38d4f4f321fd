// A Chat Completions model that takes a real one's time, and keeps the bill that a provider would send for the customer.
// It never parses a request, since a provider would not make one client wait while it reads another's photo.
import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { LAST_WORD, PRICE, QUESTION } from './prompts.mjs';

const FIRST_TOKEN_MS = 400;
const CHUNKS = 40;
const CHUNK_MS = 25;
const TOKENS_PER_CHUNK = 5;
/** Between an answer's last word and its end, which is when the customer presses Stop. */
const ENDING_MS = 300;
const PHOTO_TOKENS = 1600;

let customerUsd = 0;

async function answer(request, response) {
  const body = await buffer(request);
  const isCustomers = !body.includes(QUESTION);
  const hasResult = body.lastIndexOf('"role":"tool"') > body.lastIndexOf('"role":"user"');
  const usage = {
    prompt_tokens: body.includes('data:image/') ? PHOTO_TOKENS : Math.ceil(body.length / 4),
    completion_tokens: 0,
  };
  const bill = (tokens, price) => (customerUsd += isCustomers ? (tokens * price) / 1e6 : 0);
  const send = (chunk) => response.write(`data: ${JSON.stringify(chunk)}\n\n`);
  const write = (delta) => {
    usage.completion_tokens += TOKENS_PER_CHUNK;
    bill(TOKENS_PER_CHUNK, PRICE.output);
    send({ choices: [{ index: 0, delta }] });
  };

  bill(usage.prompt_tokens, PRICE.input);
  await sleep(FIRST_TOKEN_MS);
  response.writeHead(200, { 'content-type': 'text/event-stream' });
  const callsTool = !isCustomers && !hasResult;
  if (callsTool) {
    const call = { name: 'lookup', arguments: '{}' };
    write({ tool_calls: [{ index: 0, id: randomUUID(), type: 'function', function: call }] });
  } else {
    for (let chunk = 1; chunk < CHUNKS && !response.destroyed; chunk++) {
      write({ content: 'It is on its way. ' });
      await sleep(CHUNK_MS);
    }
    write({ content: LAST_WORD });
    if (isCustomers) await sleep(ENDING_MS);
  }
  send({ choices: [{ index: 0, delta: {}, finish_reason: callsTool ? 'tool_calls' : 'stop' }] });
  send({ choices: [], usage });
  response.end('data: [DONE]\n\n');
}

const server = createServer(
  (request, response) => void answer(request, response).catch(() => response.destroy()),
);
server.listen(0, '127.0.0.1', () => process.send({ url: `http://127.0.0.1:${server.address().port}/v1` }));
process.on('message', () => process.send({ customerUsd }));
process.on('disconnect', () => process.exit());
