import { randomUUID } from 'node:crypto';
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Controller, Module } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { Ctx, EventPattern, Payload } from '@nestjs/microservices';
import { defer, firstValueFrom, take, toArray } from 'rxjs';
import {
  NatsLog,
  listDeadLetters,
  listSubscribers,
  removeSubscriber,
  rideOutOutage,
} from '@threadlog/log-nats';
import { startNats } from '../support/own-servers';
import { observe, subscribe } from '@threadlog/sdk';
import { ThreadlogTransport } from '../../libs/sdk/src/nest';
import { CliProcess, ROOT } from '../support/cli';
import { scratchDir, useStack } from '../support/stack';
import { action, appendTo, conversationIn } from '../support/subscribers';
import { latch, until } from '../support/until';

const stack = useStack({ services: [] });
const append = (...args) => appendTo(stack.log, ...args);
let options, errors, opened;
beforeEach(() => {
  const { natsUrl, namespace } = stack.storage.settings;
  [errors, opened] = [[], []];
  const onError = (error) => errors.push(error);
  options = { natsUrl, namespace, name: `s-${randomUUID()}`, from: 'now', retryDelayMs: 5, onError };
});
afterEach(async () => {
  await Promise.all(opened.map((subscription) => subscription.close()));
  // On a busy machine, a stream with hundreds of consumers takes longer to delete than a request waits.
  for (const name of [options.name, 'all', 'since']) {
    await rideOutOutage('remove a subscriber', () => removeSubscriber(stack.log, name));
  }
});

async function open(handler, more) {
  opened.push(await subscribe({ ...options, ...more }, handler));
  return opened.at(-1);
}

/** Subscribes, and returns the list that the messages' texts arrive in. */
async function collect(more) {
  const seen = [];
  await open(({ data }) => void seen.push(data.content), { types: ['MessageReceived'], ...more });
  return seen;
}

const caughtUp = (log = stack.log) =>
  until(async () => (await listSubscribers(log)).find(({ name }) => name === options.name).pending === 0);
const deadLetters = () => listDeadLetters(stack.log, options.name);
const failed = (error) => action('ActionFailed', { error, reason: 'error' });

test('a new name starts at the beginning, now or a time, and a known one goes on from its position', async () => {
  const id = randomUUID();
  await append(id, 'old');
  await sleep(5);
  const time = new Date();
  await append(id, 'recent');
  const all = await collect({ name: 'all', from: undefined });
  const since = await collect({ name: 'since', from: time });
  const now = await collect();
  await append(id, failed('not asked for'), 'new');
  await until(() => [all, since, now].every((seen) => seen.includes('new')));
  expect([all, since, now]).toEqual([['old', 'recent', 'new'], ['recent', 'new'], ['new']]);

  await opened.at(-1).close();
  await append(id, 'while away');
  const resumed = await collect({ from: 'beginning', ackWaitMs: 5000 });
  await caughtUp();
  expect(resumed).toEqual(['while away']);
  expect(errors).toEqual([]);
});

test("instances with one name share the events and keep each conversation's order", async () => {
  const versions = new Map(Array.from({ length: 24 }, () => [randomUUID(), []]));
  const counts = [0, 0];
  const busy = new Set();
  for (const instance of [0, 1]) {
    await open(async ({ subject, version }) => {
      if (busy.has(subject)) throw new Error('two at once');
      busy.add(subject);
      await sleep(version % 3);
      busy.delete(subject);
      versions.get(subject).push(version);
      counts[instance]++;
    });
  }
  await Promise.all([...versions.keys()].map((id) => append(id, ...'abcdefgh')));
  await caughtUp();
  expect([...versions.values()]).toEqual(Array(24).fill([1, 2, 3, 4, 5, 6, 7, 8]));
  expect(Math.min(...counts)).toBeGreaterThan(0);
  expect(errors).toEqual([]);
});

/** A subscriber in a process of its own, which prints each message and never finishes with "hang". */
async function spawnHanging() {
  const script = join(stack.dir, 'hanging.cjs');
  writeFileSync(
    script,
    `require(${JSON.stringify(join(ROOT, 'dist/libs/sdk/src'))})
      .subscribe({ name: process.argv[2], from: 'now', ackWaitMs: 1000, maxAttempts: 1 }, ({ data }) => {
        console.log(data.content);
        if (data.content === 'hang') return new Promise(() => {});
      })
      .then(() => console.log('ready'));`,
  );
  const child = new CliProcess([options.name], { script, env: stack.env });
  stack.processes.push(child);
  await until(() => child.stdout.includes('ready'));
  return child;
}

test('a subscriber killed in mid-handler misses nothing', async () => {
  const child = await spawnHanging();
  await append(randomUUID(), 'before', 'hang', 'after');
  await until(() => child.stdout.includes('hang'));
  await child.kill();
  const seen = await collect({ ackWaitMs: 1000, maxAttempts: 1 });
  await caughtUp();
  expect(child.stdout).toBe('ready\nbefore\nhang\n');
  expect(seen).toEqual(['hang', 'after']);
});

test('an event that is erased while a dead instance holds it does not block its partition', async () => {
  const child = await spawnHanging();
  const id = conversationIn('a');
  const [held] = await append(id, 'hang');
  await until(() => child.stdout.includes('hang'));
  await child.kill();
  await append(id, { type: 'ConversationErased', data: {} });
  const { manager, names } = stack.log.broker;
  await manager.streams.deleteMessage(names.stream, held.cursor, true);
  await append(conversationIn('a'), 'next');
  const seen = [];
  await open(({ type }) => seen.push(type), { ackWaitMs: 1000 });
  await until(() => seen.length === 2);
  expect(seen).toEqual(['ConversationErased', 'MessageReceived']);
});

test('a handler that runs for much longer than the ack wait runs once, and close waits for it', async () => {
  const runs = [];
  const finish = latch();
  const handler = ({ data }) => (runs.push(data.content), finish);
  await open(handler, { ackWaitMs: 2000 });
  await open(handler, { ackWaitMs: 2000 });
  await append(randomUUID(), 'slow');
  await sleep(5000);
  const closed = Promise.all(opened.map((subscription) => subscription.close()));
  await sleep(50);
  finish.open();
  await closed;
  await caughtUp();
  expect(runs).toEqual(['slow']);
});

test('a failing handler is retried, then its event is a dead letter that an operator lists and retries', async () => {
  const id = randomUUID();
  const tries = [];
  const handler = (isBroken) => (event, delivery) => {
    const { content } = event.data;
    tries.push(`${content} ${delivery.attempt}`);
    if ((content === 'flaky' && delivery.attempt < 2) || (content === 'secret' && isBroken))
      throw new Error(content);
  };
  const broken = await open(handler(true), { maxAttempts: 3 });
  const [, { cursor: sequence }] = await append(id, 'flaky', 'secret', 'fine');
  await caughtUp();
  expect(tries.splice(0)).toEqual(['flaky 1', 'flaky 2', 'secret 1', 'secret 2', 'secret 3', 'fine 1']);
  expect(errors.map(({ cause }) => cause?.message)).toEqual([
    'flaky',
    'secret',
    'secret',
    'secret',
    undefined,
  ]);
  expect(
    JSON.parse((await stack.cli(['dead-letters', 'list', options.name, '--json'])).stdout).items,
  ).toEqual([
    {
      subscriber: options.name,
      sequence,
      conversation_id: id,
      type: 'MessageReceived',
      reason: 'handler_failed',
      attempts: 3,
      failed_at: expect.any(String),
    },
  ]);

  await stack.cli(['dead-letters', 'retry', options.name, String(sequence)]);
  await until(async () => (await deadLetters())[0].attempts === 6);
  await broken.close();
  tries.length = 0;
  expect((await stack.cli(['dead-letters', 'retry', options.name])).code).toBe(0);
  const mended = await open(handler(false));
  await until(async () => (await deadLetters()).length === 0);
  expect(tries).toEqual(['secret 1']);

  await mended.close();
  const [none, removed] = await Promise.all([
    stack.cli(['dead-letters', 'retry', options.name]),
    stack.cli(['subscribers', 'remove', options.name]),
  ]);
  expect([none.code, none.stderr, removed.code]).toEqual([1, expect.stringContaining('no dead letters'), 0]);
  const again = await collect({ from: 'beginning' });
  await until(() => again.includes('flaky'));
});

test('an unreadable message is a dead letter, and an unknown type is passed over', async () => {
  const seen = await collect({ types: undefined });
  const [{ event }] = await append(conversationIn('b'), 'first');
  await stack.storage.publishRaw(event.subject, { ...event, version: 2, type: 'FromTheFuture' });
  await stack.storage.publishRaw(event.subject, 'not JSON');
  await append(conversationIn('b'), 'last');
  await caughtUp();
  expect(seen).toEqual(['first', 'last']);
  expect(await deadLetters()).toMatchObject([{ reason: 'unreadable', type: null }]);
});

test('data too large for a message arrives whole, and a large output is read on demand', async () => {
  const [id, text] = [randomUUID(), 'é'.repeat(400_000)];
  const seen = [];
  await open(async (event, { readOutput }) => {
    seen.push(...(event.data.content ? [event.data.content] : [event.data.output, await readOutput(event)]));
  });
  await append(id, text, action('ActionExecuted', await stack.log.bodies.putOutput(id, text)));
  await caughtUp();
  expect(seen.map(({ length }) => length)).toEqual([400_000, 32_768, 400_000]);
});

test('a loop acknowledges an event by asking for the next, so the one that it left on comes again', async () => {
  const stream = await subscribe(options);
  await append(randomUUID(), 'one', 'two', 'three');
  const seen = [];
  for await (const { data } of stream) if (seen.push(data.content) === 2) break;
  for await (const { data } of subscribe(options)) if (seen.push(data.content) === 4) break;
  expect(seen).toEqual(['one', 'two', 'two', 'three']);
});

test('closing ends a loop that is waiting', async () => {
  const stream = await subscribe(options);
  const next = stream[Symbol.asyncIterator]().next();
  await stream.close();
  expect(await next).toEqual({ done: true, value: undefined });
});

test('an observable loses no event to unsubscribing, and retries its handler', async () => {
  await (await open(() => {})).close();
  await Promise.all([...'01234'].map((digit) => append(conversationIn(digit), digit)));
  const more = { ...options, ackWaitMs: 1000 };
  const first = await firstValueFrom(observe(more));
  const handler = ({ data }, { attempt }) =>
    defer(() => (attempt === 1 ? Promise.reject(new Error('once')) : Promise.resolve(data.content)));
  const rest = await firstValueFrom(observe(more, handler).pipe(take(4), toArray()));
  expect([first.data.content, ...rest].sort()).toEqual([...'01234']);
  await caughtUp();
});

test('the Nest transport acknowledges only when every handler has finished, and retries a throw', async () => {
  const calls = [];
  const finish = latch();
  @Controller()
  class Handlers {
    @EventPattern('ActionFailed')
    flaky(@Payload() event, @Ctx() context) {
      calls.push(`${event.data.error} ${context.attempt}`);
      if (context.attempt === 1) throw new Error('once');
    }

    @EventPattern('ActionFailed')
    slow(@Ctx() context) {
      return defer(async () => context.attempt === 2 && finish);
    }
  }
  @Module({ controllers: [Handlers] })
  class App {}
  const app = await NestFactory.createMicroservice(App, {
    strategy: new ThreadlogTransport(options),
    logger: false,
  });
  opened.push(app);
  await app.listen();
  await append(randomUUID(), failed('first'), 'no handler', failed('second'));
  await until(() => calls.length === 2);
  expect(await listSubscribers(stack.log)).toContainEqual({
    name: options.name,
    pending: 3,
    dead_letters: 0,
  });
  finish.open();
  await caughtUp();
  expect(calls).toEqual(['first 1', 'first 2', 'second 1', 'second 2']);
});

test('a subscriber goes on after NATS was killed in mid-handler', async () => {
  const dataDir = scratchDir();
  const nats = await startNats({ dataDir });
  const log = await NatsLog.open({ natsUrl: nats.url, namespace: options.namespace, replicas: 1 });
  try {
    const [id, seen, finish] = [randomUUID(), [], latch()];
    await open(({ data }) => (seen.push(data.content), finish), { natsUrl: nats.url, ackWaitMs: 1000 });
    await appendTo(log, id, 'one', 'two');
    await until(() => seen.length === 1);
    await nats.kill();
    await until(() => errors.length > 0);
    finish.open();
    await nats.start();
    await appendTo(log, id, 'three');
    await until(() => seen.includes('three'));
    expect(seen.filter((text, index) => text !== seen[index - 1])).toEqual(['one', 'two', 'three']);
    await opened[0].close();
  } finally {
    await log.close();
    await nats.stop();
    rmSync(dataDir, { recursive: true, force: true });
  }
});

test.each([
  [{ name: 'a.*' }, 'name: must be'],
  [{ types: ['ActionFaild'] }, 'types.0'],
  [{ types: [] }, 'types: must name a type'],
  [{ from: 'start' }, "from: must be 'beginning'"],
  [{ from: new Date('2999-01-01') }, 'not in the future'],
  [{ type: 'ActionFailed' }, '"type"'],
])('the options %j are refused', async (bad, problem) => {
  await expect(open(() => {}, bad)).rejects.toThrow(problem);
});
