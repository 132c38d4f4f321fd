// It plays one fixed turn: nothing is decided, checked, redacted, priced or timed, and no tool runs.
import { randomUUID } from 'node:crypto';
import { Pool } from 'undici';
import { ARGUMENTS, OUTPUT, PARAMETERS, REPLY_PIECES, TOOL_NAMES } from '../turn.mjs';
import { append, TURN } from './append.mjs';

const modelUrl = new URL(`${process.env.MODEL_URL}/chat/completions`);
const model = new Pool(modelUrl.origin);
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

const askInProcess = (messages) => (messages.at(-1).role === 'tool' ? REPLY_PIECES : []);

async function step(log, { id, messages }, agent) {
  const pieces = await (agent === 'http' ? askOverHttp : askInProcess)(messages);
  for (const text of pieces) log.broker.nats.publish(`bare.deltas.${id}`, JSON.stringify({ text }));
  if (pieces.length > 0) return messages.push({ role: 'assistant', content: pieces.join('') });
  const results = CALLS.map((call) => ({ role: 'tool', tool_call_id: call.id, content: OUTPUT }));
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
  log.engines.serve('bare', async ({ thread_id: id, content, agent }) => {
    if (!conversations.has(id))
      conversations.set(id, { id, version: 1, sequence: (await log.head(id)).sequence, messages: [] });
    const conversation = conversations.get(id);
    const turnId = randomUUID();
    await conversation.finished;
    await append(log, conversation, TURN[0], turnId);
    conversation.messages.push({ role: 'user', content });
    conversation.finished = finishTurn(log, conversation, turnId, agent);
    return { message_id: turnId };
  });
  // No bare event has a wake-up, so each delivery is only acknowledged.
  void log.takeWakeUps('bare', () => {}, new AbortController().signal);
}
