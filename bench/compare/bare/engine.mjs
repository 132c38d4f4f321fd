// It plays one fixed turn. It keeps no state to decide from, and nothing is priced, timed or tried again.
import { randomUUID } from 'node:crypto';
import { Pool } from 'undici';
import { redactSecrets } from '../../../dist/libs/redaction/src/index.js';
import config from '../threadlog.config.mjs';
import { ARGUMENTS, OUTPUT, PARAMETERS, TOOL_NAMES } from '../turn.mjs';
import { append, TURN } from './append.mjs';

const modelUrl = new URL(`${process.env.MODEL_URL}/chat/completions`);
const model = new Pool(modelUrl.origin);
const redact = redactSecrets([]);
const tools = TOOL_NAMES.map((name) => ({
  type: 'function',
  function: { name, description: name, parameters: PARAMETERS },
}));
const CALLS = TOOL_NAMES.map((name) => ({
  id: name,
  type: 'function',
  function: { name, arguments: ARGUMENTS },
}));

async function askOverHttp(messages) {
  const body = JSON.stringify({ model: 'instant', stream: true, messages, tools });
  const answer = await model.request({ method: 'POST', path: modelUrl.pathname, body });
  const frames = (await answer.body.text()).split('\n\n').slice(0, -2);
  return frames.flatMap((frame) => JSON.parse(frame.slice('data: '.length)).choices[0].delta.content ?? []);
}

async function askInProcess(prompt) {
  const pieces = [];
  const { stream } = await config.agents['in-process'].model.doStream({ prompt });
  for await (const part of stream) if (part.type === 'text-delta') pieces.push(part.delta);
  return pieces;
}

async function step(log, { id, messages }, agent) {
  const pieces = await (agent === 'http' ? askOverHttp : askInProcess)(messages);
  for (const text of pieces) log.broker.nats.publish(`bare.deltas.${id}`, JSON.stringify({ text }));
  if (pieces.length > 0) return messages.push({ role: 'assistant', content: pieces.join('') });
  const results = CALLS.map((call) => ({ role: 'tool', tool_call_id: call.id, content: redact(OUTPUT) }));
  return messages.push({ role: 'assistant', tool_calls: CALLS }, ...results);
}

async function finishTurn(log, conversation, turnId, agent) {
  for (const event of TURN.slice(1)) {
    if (event.type === 'StepCompleted') await step(log, conversation, agent);
    await append(log, conversation, event, turnId);
  }
}

export function start(log) {
  const conversations = new Map();
  log.bus.takeCommands('bare', async ({ thread_id: id, content, agent }) => {
    if (!conversations.has(id))
      conversations.set(id, { id, version: 1, cursor: (await log.head(id)).cursor, messages: [] });
    const conversation = conversations.get(id);
    const turnId = randomUUID();
    await conversation.finished;
    await append(log, conversation, TURN[0], turnId);
    conversation.messages.push({ role: 'user', content });
    conversation.finished = finishTurn(log, conversation, turnId, agent);
    return { message_id: turnId };
  });
  void log.takeWakeUps('bare', (wakeUp) => wakeUp.done(), new AbortController().signal);
}
