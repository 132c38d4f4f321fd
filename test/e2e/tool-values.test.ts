import { Readable } from 'node:stream';
import { jsonSchema, zodSchema } from 'ai';
import { defer, of } from 'rxjs';
import { z } from 'zod';
import { testAgent } from '../../libs/testing/src';
import { until } from '../support/until';

const model = { provider: 'anthropic', name: 'claude-sonnet-4-5' };
let chats;
beforeEach(() => (chats = []));
afterEach(() => Promise.all(chats.map((chat) => chat.close())));

async function open(tools, steps, agent) {
  const chat = await testAgent({ agents: { default: { model, tools, ...agent } } }, { model: steps });
  chats.push(chat);
  return chat;
}

async function callOf(tool, args = {}) {
  const chat = await open({ tool }, [{ calls: [['tool', args]] }, 'Done.']);
  return (await chat.send('Go')).calls[0];
}

describe('a tool that does nothing until it is asked for its values', () => {
  let paid;
  beforeEach(() => (paid = 0));
  const pay = () => ({ receipt: ++paid });
  async function* yielding() {
    yield 'Paying';
    yield pay();
  }

  test.each([
    ['an async generator', yielding],
    ['a promise of one', async () => yielding()],
    ['another async iterable', () => ({ [Symbol.asyncIterator]: yielding })],
    [
      'a generator that returns its last value',
      function* () {
        yield 'Paying';
        return pay();
      },
    ],
    ['an observable', () => defer(() => of('Paying', pay()))],
  ])('runs to its end, and its last value is the result: %s', async (_, execute) => {
    expect(await callOf({ execute })).toMatchObject({ status: 'succeeded', output: '{"receipt":1}' });
  });

  test('starts its job', async () => {
    expect(await callOf({ execute: yielding, wait: 'callback' })).toMatchObject({ status: 'paused' });
    expect(paid).toBe(1);
  });

  test('fails with what it throws', async () => {
    async function* execute() {
      yield 'Paying';
      throw new Error('The bank is closed.');
    }
    expect(await callOf({ execute })).toMatchObject({ status: 'failed', error: 'The bank is closed.' });
  });

  test('is ended at its timeout', async () => {
    let hasEnded = false;
    async function* execute() {
      try {
        for (;;) yield 'Still paying';
      } finally {
        hasEnded = true;
      }
    }
    expect((await callOf({ execute, timeoutMs: 20 })).error).toMatch(/timed out/);
    await until(() => hasEnded);
  });
});

describe("a tool's value", () => {
  class Secretive {
    #amount = 5;
    get amount() {
      return this.#amount;
    }
  }
  const circular = { headers: { cookie: 'session=1' } };
  circular.self = circular;

  test.each([
    [new Map([['a', 1]]), '{"a":1}'],
    [new Map([[1, 'a']]), '[[1,"a"]]'],
    [12345678901234567890n, '12345678901234567890'],
    [{ id: 12345678901234567890n, tags: new Set(['a']) }, '{"id":"12345678901234567890","tags":["a"]}'],
    [{ ratio: NaN, limit: -Infinity }, '{"ratio":"NaN","limit":"-Infinity"}'],
    [{ error: new RangeError('Too high') }, '{"error":{"name":"RangeError","message":"Too high"}}'],
    [new URLSearchParams('a=1'), '[["a","1"]]'],
    [{ at: new Date(0), like: /a+/ }, '{"at":"1970-01-01T00:00:00.000Z","like":"/a+/"}'],
    [undefined, 'null'],
  ])('is kept as it is: %#', async (value, output) => {
    expect(await callOf({ execute: () => value })).toMatchObject({ status: 'succeeded', output });
  });

  test.each([
    ['Response with status 502', () => new Response('Bad gateway', { status: 502 })],
    ['Readable', () => Readable.from(['a', 'b'])],
    ['ReadableStream', () => new Blob(['a']).stream()],
    ['Secretive', () => new Secretive()],
    ['function', () => () => 1],
    ['circular', () => circular],
    ['No more', () => ({ toJSON: () => JSON.parse('No more') })],
  ])('that JSON cannot hold gives a result that says so: %s', async (cause, execute) => {
    const { status, output } = await callOf({ execute });
    expect([status, output]).toEqual([
      'succeeded',
      expect.stringMatching(/^\[The tool ran, but its value is missing/),
    ]);
    expect(output).toContain(cause);
    expect(output).not.toContain('session=1');
  });

  test('keeps the rest where one part is missing', async () => {
    const { output } = await callOf({ execute: () => ({ id: 7, receipt: Promise.resolve('R1') }) });
    expect(JSON.parse(output)).toEqual({
      id: 7,
      receipt: expect.stringMatching(/^\[Promise: JSON cannot hold/),
    });
  });
});

describe('arguments are checked', () => {
  const amount = { type: 'object', properties: { amount: { type: 'number' } }, required: ['amount'] };

  test.each([
    ['with $async', { $async: true, ...amount }],
    ['with $async in a definition', { $ref: '#/$defs/a', $defs: { a: { $async: true, ...amount } } }],
    ["by the AI SDK's jsonSchema()", jsonSchema(amount)],
    ["by the AI SDK's zodSchema()", zodSchema(z.object({ amount: z.number() }))],
    ['by a lazy schema', () => jsonSchema(amount)],
  ])('%s', async (_, parameters) => {
    const tool = { parameters, execute: () => 'Paid.' };
    expect((await callOf(tool, { amount: 'all' })).error).toMatch(/do not fit/);
    expect((await callOf(tool, { amount: 5 })).output).toBe('Paid.');
  });

  test('as is an answer, with $async', async () => {
    const chat = await open({}, ['{"amount": "all"}'], { output: { $async: true, ...amount } });
    expect((await chat.send('Go')).error).toMatch(/does not fit/);
  });

  test('or the config is refused, for a schema of each field', async () => {
    const tool = { parameters: { amount: z.number() }, execute: () => 'Paid.' };
    await expect(callOf(tool)).rejects.toThrow('wrap them in z.object()');
  });
});
