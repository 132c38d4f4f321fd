import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { CliProcess, ROOT } from '../support/cli';
import { useStack } from '../support/stack';
import { until } from '../support/until';
import { call } from '../support/world';

const stack = useStack({ config: { tools: { refund: {} } } });

function runExample(name, args = [], env = {}) {
  const example = new CliProcess(args, {
    script: join(ROOT, 'examples', name, 'main.mjs'),
    env: { ...stack.env, THREADLOG_URL: stack.gateway.url, ...env },
  });
  stack.processes.push(example);
  return example;
}

test('the plain nats subscriber prints turns from before and after its start', async () => {
  const before = await stack.play(['One.']);
  const example = runExample('plain-nats');
  await until(() => example.stdout.includes(before.thread));
  const after = await stack.play(['Two.']);
  await until(() => example.stdout.includes(after.thread));
  expect(
    example.stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line)),
  ).toEqual([before, after].map(({ thread }) => ({ conversation: thread, user: 'admin', tokens: 5 })));
});

test('the Nest service alerts on a failed call, and again if its webhook was down', async () => {
  const alerts = [];
  const webhook = createServer(async (request, response) => {
    response.writeHead(alerts.push(await json(request)) === 1 ? 500 : 200).end();
  });
  await once(webhook.listen(0, '127.0.0.1'), 'listening');
  try {
    const example = runExample('alerts', [], { ALERT_WEBHOOK: `http://127.0.0.1:${webhook.address().port}` });
    await until(() => example.stdout.includes('successfully started'));
    stack.world.handlers.refund = () => Promise.reject(new Error('The bank is closed.'));
    const { thread } = await stack.play([[call('refund')], 'Sorry.']);
    await until(() => alerts.length === 2);
    await example.kill('SIGTERM');
    expect(alerts).toEqual(Array(2).fill({ text: `"refund" failed (error) in conversation ${thread}` }));
  } finally {
    webhook.close().closeAllConnections();
  }
});

async function runLoop(steps) {
  const [id, prompt] = [randomUUID(), stack.world.script(steps)];
  const ended = await runExample('ai-sdk-recorder', [prompt, id], { MODEL_URL: `${stack.world.url}/v1` })
    .exited;
  return { id, prompt, ...ended };
}

test('the AI SDK loop records its calls, with one id used three times, and its usage', async () => {
  const find = (order) => call('find_order', { order }, 'call_0');
  const { id, prompt, code, stdout } = await runLoop([
    [find('7')],
    [find('8')],
    [find('7')],
    'It has shipped.',
  ]);
  expect([code, stdout]).toEqual([0, expect.stringContaining('It has shipped.')]);
  expect(await stack.settled(id)).toMatchObject([{ user_input: prompt, response: 'It has shipped.' }]);
  const [calls] = await stack.storedCalls(id);
  const shipped = '{"order":"7","status":"shipped"}';
  expect(calls.map((entry) => entry.result_preview ?? entry.error)).toEqual([
    shipped,
    'There is no order 8.',
    shipped,
  ]);
  expect(new Set(calls.map((entry) => entry.tool_call_id)).size).toBe(3);
  expect((await stack.events(id, 'ActionStarted')).map(({ data }) => data.iteration)).toEqual([1, 2, 3]);
  expect((await stack.eventOf(id, 'ThreadCompleted')).data.usage).toMatchObject({
    input_tokens: 40,
    output_tokens: 20,
  });
});

test('the AI SDK loop records a failure of its model', async () => {
  const { id } = await runLoop([
    (_, response) => response.writeHead(400).end('{"error":{"message":"Too long."}}'),
  ]);
  expect((await stack.eventOf(id, 'ThreadFailed')).data.error).toBe('Too long.');
});
