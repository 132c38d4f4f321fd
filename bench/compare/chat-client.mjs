// Sends what useChat sends, the whole conversation each time, and reads the same stream. useChat itself copies its
// message for every chunk, which on two cores would take more of the machine than the side that is measured.
import { randomUUID } from 'node:crypto';
import { StringDecoder } from 'node:string_decoder';
import { createParser } from 'eventsource-parser';
import { Agent, request } from 'undici';
import { delaysIn, now } from './workload/stamps.mjs';
import { KINDS, question } from './workload/turns.mjs';

const TURN_TIMEOUT_MS = 60_000;
const dispatcher = new Agent({ headersTimeout: TURN_TIMEOUT_MS, bodyTimeout: TURN_TIMEOUT_MS });

export async function post(url, headers, body) {
  const response = await request(url, { method: 'POST', headers, body: JSON.stringify(body), dispatcher });
  if (response.statusCode < 300) return response.body;
  throw new Error(`${url}: ${response.statusCode} ${await response.body.text()}`);
}

/** Gives the assistant's message, each chunk's delay, and when the first came. */
async function readReply(stream) {
  const calls = new Map();
  const text = { type: 'text', text: '', state: 'done' };
  const reply = { delays: [], message: { id: randomUUID(), role: 'assistant', parts: [] } };
  const { parts } = reply.message;
  const read = ({ type, toolCallId, ...chunk }) => {
    if (type === 'text-delta') {
      reply.firstChunkAt ??= now();
      reply.delays.push(...delaysIn(chunk.delta));
      text.text += chunk.delta;
    } else if (type === 'start') reply.message.id = chunk.messageId ?? reply.message.id;
    else if (type === 'start-step') parts.push({ type: 'step-start' });
    else if (type === 'text-start') parts.push(text);
    else if (type === 'tool-input-available') {
      const { toolName, input, providerExecuted } = chunk;
      calls.set(toolCallId, { type: `tool-${toolName}`, toolCallId, input, providerExecuted });
      parts.push(calls.get(toolCallId));
    } else if (type === 'tool-output-available')
      Object.assign(calls.get(toolCallId), { state: 'output-available', output: chunk.output });
    else if (type.endsWith('error')) throw new Error(chunk.errorText);
  };
  const parser = createParser({ onEvent: ({ data }) => data === '[DONE]' || read(JSON.parse(data)) });
  const decoder = new StringDecoder();
  for await (const bytes of stream) parser.feed(decoder.write(bytes));
  return reply;
}

/** Gives the function that plays the next turn of a new chat, and checks that all of it arrived. */
export function newChat({ url, headers, agent }, kindName, id = randomUUID()) {
  const kind = KINDS[kindName];
  const messages = [];
  let turns = 0;
  return async () => {
    const text = question(kindName, ++turns);
    if (kind.mayLackHistory) messages.length = 0;
    messages.push({ id: randomUUID(), role: 'user', parts: [{ type: 'text', text }] });
    const began = now();
    const stream = await post(url, headers, { id, agent, messages, trigger: 'submit-message' });
    const { message, delays, firstChunkAt } = await readReply(stream);
    const results = message.parts.filter(({ state }) => state === 'output-available').length;
    if (delays.length !== kind.chunks || results !== kind.rounds * kind.calls)
      throw new Error(`${url} gave ${results} results and ${delays.length} chunks.`);
    messages.push(message);
    return { delays, ms: now() - began, firstChunkMs: firstChunkAt - began };
  };
}
