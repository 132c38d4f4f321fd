// Serves each recorded provider stream from loopback to the built engine, and compares the log with expected.json.
// Usage: node scripts/check-provider-streams.mjs DATA_FOLDER
import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { hash, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

const require = createRequire(import.meta.url);
const { positionOf, START } = require('../dist/libs/log/src');
const { NatsLog } = require('../dist/libs/log-nats/src');
const { startNats } = require('../dist/apps/cli/src/local-servers');

const PROVIDERS = {
  anthropic: 'anthropic',
  'openai-chat': 'openai-compatible',
  'openai-responses': 'openai',
  gemini: 'google',
};

const [folder] = process.argv.slice(2);
if (!folder) {
  console.error('Give the folder that holds expected.json and provider-streams/.');
  process.exit(2);
}

/** The HTTP bodies in a recording. */
function bodiesOf(path, { framing, protocol }) {
  const content = readFileSync(join(folder, path), 'utf8');
  if (framing === 'sse') return [content];
  const bodies = [];
  for (const line of content.split('\n').filter(Boolean)) {
    const { type } = JSON.parse(line);
    if (bodies.length === 0 || type === 'response.created') bodies.push('');
    bodies[bodies.length - 1] += `${type ? `event: ${type}\n` : ''}data: ${line}\n\n`;
  }
  return protocol === 'openai-chat' ? bodies.map((body) => `${body}data: [DONE]\n\n`) : bodies;
}

function usageOf(protocol, usage) {
  const counts = (input, output, read, write) => ({
    input_tokens: input ?? 0,
    output_tokens: output ?? 0,
    cache_read_tokens: read ?? 0,
    cache_write_tokens: write ?? 0,
  });
  switch (protocol) {
    case 'anthropic': {
      const { cache_read_input_tokens: read = 0, cache_creation_input_tokens: write = 0 } = usage;
      return counts(usage.input_tokens + read + write, usage.output_tokens, read, write);
    }
    case 'openai-chat':
      return counts(usage.prompt_tokens, usage.completion_tokens, usage.prompt_tokens_details?.cached_tokens);
    case 'openai-responses':
      return counts(usage.input_tokens, usage.output_tokens, usage.input_tokens_details?.cached_tokens);
    case 'gemini': {
      const output = usage.candidatesTokenCount + (usage.thoughtsTokenCount ?? 0);
      return counts(usage.promptTokenCount, output, usage.cachedContentTokenCount);
    }
  }
}

function checkResponse({ facts, bodies, requests }, index, events) {
  const expected = facts.responses[index];
  const dataOf = (type) => events.filter((event) => event.type === type).map(({ data }) => data);
  if (expected.error) {
    const [failure] = dataOf('ThreadFailed');
    assert.equal(failure?.reason, 'model_error');
    assert.ok(failure.error.includes(expected.error.message), failure.error);
    const isRejectedCall = bodies[index].includes('tool_use_failed');
    assert.equal(requests.length > 1, isRejectedCall, 'of these errors, only a rejected call is tried again');
    return;
  }
  const step = dataOf('StepCompleted')[index];
  assert.ok(step, dataOf('ThreadFailed')[0]?.error);
  assert.deepEqual(step.usage, usageOf(facts.protocol, expected.usage));
  assert.equal(hash('sha256', step.text), expected.text_sha256, 'text');
  assert.equal([...step.reasoning.map((part) => part.text).join('')].length, expected.reasoning_chars);
  assert.deepEqual(
    step.calls.map((call) => call.action_name),
    expected.tool_calls.map((call) => call.name),
  );
  expected.tool_calls.forEach((call, position) => {
    const { call_id, arguments_text } = step.calls[position];
    const ofCall = (type) => dataOf(type).find((data) => data.call_id === call_id);
    if (call.id) assert.equal(call_id, call.id);
    if (call.arguments_text !== undefined) assert.equal(arguments_text, call.arguments_text);
    assert.deepEqual(ofCall('ActionStarted')?.arguments ?? null, call.arguments);
    assert.equal(ofCall('ActionFailed')?.reason, call.arguments_valid ? undefined : 'invalid_arguments');
  });
  assert.deepEqual(
    (step.provider_calls ?? []).map((call) => [call.action_name, call.arguments_text]),
    (expected.server_tool_calls ?? []).map((call) => [call.name, call.arguments_text]),
  );
  if (expected.signatures > 0 && step.calls.length > 0) {
    const signatures = bodies[index].matchAll(
      /"(?:signature|thoughtSignature|encrypted_content|data)": ?"([^"]+)"/g,
    );
    const returned = new Set(
      [...signatures].map(([, value]) => value).filter((value) => requests[index + 1]?.includes(value)),
    );
    assert.equal(returned.size, expected.signatures, 'signatures in the next request');
  }
}

async function play(log, agent) {
  const conversationId = randomUUID();
  const append = (after, draft) =>
    log.append({ conversationId, userId: 'admin', after, draft, source: 'cli' });
  const started = await append(START, { type: 'ConversationStarted', data: {} });
  await append(positionOf(started), {
    type: 'MessageReceived',
    turnid: randomUUID(),
    data: { content: 'Go', agent },
  });
  for (const deadline = Date.now() + 60_000; Date.now() < deadline; await sleep(25)) {
    const events = (await log.read(conversationId)).map(({ event }) => event);
    if (['ThreadCompleted', 'ThreadFailed'].includes(events.at(-1).type)) return events;
  }
  throw new Error('the thread did not end');
}

const recordings = Object.entries(JSON.parse(readFileSync(join(folder, 'expected.json'), 'utf8')))
  .filter(([path]) => path.startsWith('provider-streams/'))
  .map(([path, { facts }]) => ({ path, facts, bodies: bodiesOf(path, facts), requests: [] }));

// Past the end of a recording, a refusal ends the thread. One that ends in an error gives that again.
const provider = createServer(async (request, response) => {
  const { facts, bodies, requests } = recordings[Number(request.url.split('/')[1])];
  const again = facts.responses.at(-1).error && bodies.at(-1);
  const body = bodies[requests.push(await text(request)) - 1] ?? again;
  response.writeHead(body ? 200 : 400, { 'content-type': 'text/event-stream' }).end(body);
});
await once(provider.listen(0, '127.0.0.1'), 'listening');

const agents = recordings.map(({ facts: { protocol, responses } }, index) => {
  const baseURL = `http://127.0.0.1:${provider.address().port}/${index}`;
  const model = {
    provider: PROVIDERS[protocol],
    name: responses[0].model ?? 'unknown',
    baseURL,
    apiKey: 'none',
  };
  const names = responses.flatMap((response) => response.tool_calls.map((call) => call.name));
  const tools = names.map((name) => `${JSON.stringify(name)}: { execute: () => 'ok' }`);
  return `a${index}: { model: ${JSON.stringify(model)}, tools: { ${tools.join(', ')} } }`;
});
const dir = mkdtempSync(join(tmpdir(), 'threadlog-streams-'));
writeFileSync(join(dir, 'threadlog.config.mjs'), `export default { agents: { ${agents.join(',\n')} } };`);

const nats = await startNats({ dataDir: join(dir, 'nats') });
const log = await NatsLog.open({ natsUrl: nats.url, namespace: 'threadlog', replicas: 1 });
const engine = spawn(process.execPath, [require.resolve('../dist/apps/cli/src/main.js'), 'engine'], {
  cwd: dir,
  env: { NATS_URL: nats.url, PORT: '0', THREADLOG_LOG_LEVEL: 'warn' },
  stdio: ['ignore', 'ignore', 'inherit'],
});
const exited = once(engine, 'exit');
let passed = 0;
try {
  for (const [index, recording] of recordings.entries()) {
    const events = await play(log, `a${index}`);
    try {
      recording.facts.responses.forEach((_, response) => checkResponse(recording, response, events));
      passed++;
      console.log(`ok    ${recording.path}`);
    } catch (error) {
      console.log(`FAIL  ${recording.path}\n${error.message}`);
    }
  }
} finally {
  engine.kill();
  await exited;
  provider.close();
  await log.close();
  await nats.stop();
  rmSync(dir, { recursive: true, force: true });
}
console.log(`${passed} of ${recordings.length} recordings match.`);
process.exitCode = passed > 0 && passed === recordings.length ? 0 : 1;
