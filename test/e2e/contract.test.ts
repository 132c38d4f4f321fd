import { execFileSync } from 'node:child_process';
import { readdirSync, rmSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { CloudEvent } from 'cloudevents';
import { releaseHold } from '@threadlog/log-nats';
import { EVENT_TYPES } from '@threadlog/events';
import { recordTurn } from '@threadlog/sdk';
import { ROOT } from '../support/cli';
import { image, png } from '../support/files';
import { scratchDir, TOKEN, useStack } from '../support/stack';
import { latch, never, until } from '../support/until';
import { call } from '../support/world';
import Ajv from 'ajv';
import addFormats from 'ajv-formats';

const DIRECTORY = join(ROOT, 'docs/contract');
const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));
const published = (path) => readJson(join(DIRECTORY, path));
const ajv = addFormats(new Ajv({ strict: false, logger: false }));
const problems = (schema, value) => (ajv.validate(schema, value) ? undefined : ajv.errorsText());

test('docs/contract is up to date; if not, build and run `node scripts/write-contract.mjs`', () => {
  const documentsIn = (directory) =>
    readdirSync(directory, { recursive: true })
      .filter((path) => path.endsWith('.json'))
      .sort()
      .map((path) => [path, readJson(join(directory, path))]);
  const fresh = scratchDir();
  execFileSync(process.execPath, [join(ROOT, 'scripts/write-contract.mjs'), fresh], { stdio: 'pipe' });
  const written = documentsIn(fresh);
  rmSync(fresh, { recursive: true });
  expect(documentsIn(DIRECTORY)).toEqual(written);
});

test('the AsyncAPI document is valid AsyncAPI 3.0', () => {
  const specification = readJson(require.resolve('@asyncapi/specs/schemas/3.0.0-without-$id.json'));
  const document = published('asyncapi.json');
  expect(problems(specification, document)).toBeUndefined();
  expect(problems(specification, { ...document, operations: { bad: { action: 'emit' } } })).toBeDefined();
});

describe('what the services emit', () => {
  const tools = {
    big: {},
    refund: { approval: true },
    slow: { ignoresSignal: true },
    job: { wait: 'callback' },
  };
  const extra = `
    config.agents.default.tools.long = {
      durable: true,
      async execute(_, ctx) {
        await ctx.step('fails', () => Promise.reject(new Error('No.'))).catch(() => ctx.sleep(200));
        return new File(['a'], 'a.txt');
      },
    };`;
  const stack = useStack({
    config: {
      tools,
      extra,
      agents: { default: { maxSteps: 2, memory: true }, terse: { compact: true, maxContextMessages: 2 } },
    },
  });

  async function playEverything() {
    const slow = latch();
    Object.assign(stack.world.handlers, { big: () => 'x'.repeat(100_000), slow: () => slow });
    const gated = await stack.send([[call('big'), call('refund'), call('missing')], 'Done.'], {
      prompt: 'x'.repeat(600_000),
    });
    // A thread is resumed only if it had come to rest, so the calls beside the gate must end first.
    await stack.eventOf(gated.thread, 'ActionExecuted');
    await stack.eventOf(gated.thread, 'ActionFailed');
    await stack.resolve((await stack.openGates(gated.thread))[0], 'approved', {
      arguments: { order: 7 },
      always: true,
    });
    await stack.eventOf(gated.thread, 'ThreadCompleted');
    const { gate_id } = (await stack.eventOf(gated.thread, 'GateResolved')).data;
    await stack.ok('DELETE', `/api/conversations/${gated.thread}/always/${gate_id}`);
    const endless = await stack.play(() => [call('big')]);
    await stack.play(['Done.'], { thread: endless.thread, agent: 'terse' });

    const delays = [{ 'retry-after-ms': '2100' }];
    const busyOnce = (_body, response) =>
      delays.length > 0 ? void response.writeHead(429, delays.pop()).end() : 'Done.';
    await stack.play(busyOnce);

    const { thread } = await stack.send([[call('slow')]]);
    await until(() => stack.world.runsIn(thread).length === 1);
    await stack.ok('POST', '/api/chat/stop', { thread_id: thread });
    await stack.eventOf(thread, 'ThreadStopped');
    slow.open('late');
    await stack.eventOf(thread, 'ActionResultLate');

    const job = await stack.send([[call('job')], 'Done.'], { thread, images: [image(png())] });
    await stack.waitingCalls(thread);
    const queued = await stack.send(['Never.'], { thread });
    await stack.send(['Edited.'], { thread, replaces: queued.turnId });
    await stack.callBack(stack.world.runsIn(thread).at(-1), { output: 'Built' });
    await stack.settled(thread);
    await stack.ok('PATCH', `/api/conversations/${thread}`, { title: 'A job' });
    await stack.ok('PUT', `/api/conversations/${thread}/turns/${job.turnId}/feedback`, { score: -1 });
    await stack.ok('DELETE', `/api/conversations/${thread}/turns/${job.turnId}/feedback`);

    await stack.ok('POST', `/api/conversations/${thread}/fork`, {});

    const thought = latch();
    const long = await stack.send([{ calls: [call('long')], hold: thought }]);
    await until(() => stack.world.requestsFor(long.prompt).length === 1);
    await stack.send(['Steered.'], { thread: long.thread, mode: 'steer' });
    thought.open();
    await stack.eventOf(long.thread, 'ThreadCompleted');
    await stack.ok('POST', `/api/conversations/${long.thread}/assign`, { to: 'human' });
    await stack.ok('POST', `/api/conversations/${long.thread}/replies`, { content: 'Hello.' });

    const recorded = recordTurn({ url: stack.gateway.url, token: TOKEN, message: 'Hi' });
    recorded.onToolStart({ toolCallId: 'a', toolName: 'lookup' });
    await recorded.onDone();

    await stack.settled(recorded.conversationId);
    await stack.ok('DELETE', `/api/conversations/${recorded.conversationId}/tool-executions`);
    await stack.ok('DELETE', `/api/conversations/${await stack.newThread()}`);
    const customer = stack.actingFor('ada', { tenant: 'acme' });
    await customer.ok('DELETE', `/api/conversations/${await customer.newThread()}`);

    const unfinished = await stack.send([{ text: 'So', hold: never() }]);
    await until(() => stack.world.requestsFor(unfinished.prompt).length === 1);
    await stack.engine.stop();
    await stack.log.losses.report(Date.now());
    await releaseHold(stack.log, unfinished.thread);
  }

  test('fits its JSON Schema, its headers and channel, and CloudEvents', async () => {
    await playEverything();
    const channel = published('asyncapi.json').channels.conversation;
    const { manager, names } = stack.log.broker;
    const events = [];
    for (let seq = (await stack.log.info()).end; seq > 0; seq--) {
      if (!(await stack.log.entryAt(seq))) continue;
      const message = await manager.streams.getMessage(names.stream, { seq });
      const event = message.json();
      events.push(event);
      const { payload, headers } = channel.messages[event.type];
      const sent = Object.fromEntries([...message.header].map(([name, [value]]) => [name, value]));
      expect([event.type, problems(published(payload.$ref), event), problems(headers, sent)]).toEqual([
        event.type,
        undefined,
        undefined,
      ]);
      expect(new CloudEvent(event).toJSON()).toMatchObject(event);
      const parameters = {
        namespace: names.namespace,
        partition: event.subject.at(-1),
        conversation_id: event.subject,
      };
      expect(message.subject).toBe(channel.address.replace(/\{(\w+)\}/g, (_, name) => parameters[name]));
    }

    expect(EVENT_TYPES.filter((type) => !events.some((event) => event.type === type))).toEqual([
      'V1RowImported',
      'StepsRemoved',
    ]);
    expect(events.some(({ data }) => data.data_ref)).toBe(true);
    const executed = events.find(({ data }) => data.output_ref);
    const schema = published('events/ActionExecuted.json');
    expect(problems(schema, { ...executed, data: { ...executed.data, output: 7 } })).toMatch('output');
    expect(problems(schema, { ...executed, data: { ...executed.data, added_later: 7 } })).toBeUndefined();
  });
});
