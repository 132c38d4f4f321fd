import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { TICK_MS } from '@threadlog/runtime/models/pacer';
import { everyServer, useModels } from '../support/models';
import { answerIn, chat, open, sse } from '../support/provider-streams';
import { openStream } from '../support/sse';
import { latch, until } from '../support/until';

const { provider, stack, play } = useModels(
  (url) => `
    import { createAnthropic } from ${JSON.stringify(require.resolve('@ai-sdk/anthropic'))};
    const { anthropic, responses, google, generic } = ${JSON.stringify(everyServer(url))};
    const object = createAnthropic({ baseURL: anthropic.baseURL, apiKey: 'a-key' })('claude-sonnet-4-5');
    export default { agents: {
      anthropic: { model: anthropic }, responses: { model: responses }, google: { model: google },
      generic: { model: generic, maxRetries: 1 }, object: { model: object },
    } };`,
);

const APIS = [
  ['anthropic', 'anthropic'],
  ['responses', 'openai'],
  ['google', 'google'],
  ['generic', 'chat'],
  ['object', 'anthropic'],
];
const WORDS = Array.from({ length: 200 }, (_, index) => `${index}é😀 `);
const TEXT = WORDS.join('');

/** An answer's events, with one for each word, and those that end it. */
function wordByWord(api) {
  const events = answerIn(api, { blocks: [{ text: 'WORD' }] });
  const place = events.findIndex((event) => JSON.stringify(event).includes('WORD'));
  const words = WORDS.map((word) => JSON.parse(JSON.stringify(events[place]).replace('WORD', word)));
  return { begun: [...events.slice(0, place), ...words], end: events.slice(place + 1) };
}

async function trickle(response, events) {
  for (const event of events) {
    response.write(sse([event]));
    await sleep(2);
  }
}

/** Sends a message, and gives the texts of its deltas so far. */
async function listenTo(agent, answer) {
  const thread = await stack.newThread();
  const stream = await openStream(stack.gateway, `/api/conversations/${thread}/events?live=true`);
  provider.prepare(answer);
  await stack.send([], { agent, thread });
  const texts = () => stream.frames.filter(({ event }) => event === 'delta').map(({ data }) => data.text);
  return { thread, texts, close: stream.close };
}

test.each(APIS)(
  'the words of %s come whole and in order, in few deltas, and the last need no further byte',
  async (agent, api) => {
    const { begun, end } = wordByWord(api);
    const shown = latch();
    const startedAt = Date.now();
    const { thread, texts, close } = await listenTo(agent, async (response) => {
      await trickle(open(response), begun);
      await shown;
      response.end(sse(end));
    });
    await until(() => texts().join('') === TEXT);
    // Twice the ticks that have passed leaves room for the pieces that go at once, however slow the machine.
    expect(texts().length).toBeLessThan(10 + (2 * (Date.now() - startedAt)) / TICK_MS);
    shown.open();
    expect((await stack.settled(thread))[0].response).toBe(TEXT);
    close();
  },
);

test.each(['generic', 'object'])('a stop in mid-stream closes the connection of %s', async (agent) => {
  let isClosed = false;
  const { begun } = wordByWord(Object.fromEntries(APIS)[agent]);
  const { thread, texts, close } = await listenTo(agent, async (response) => {
    open(response).on('close', () => (isClosed = true));
    await trickle(response, begun);
    while (!isClosed) await trickle(response, begun.slice(-1));
  });
  await until(() => texts().join('').startsWith(TEXT));
  await stack.ok('POST', '/api/chat/stop', { thread_id: thread });
  await until(() => isClosed);
  expect((await stack.settled(thread))[0].state).toBe('Interrupted');
  expect((await play('generic', { thread, answers: [chat([{ content: 'On.' }])] })).turn.response).toBe(
    'On.',
  );
  close();
});

test('an error that was still held when the server hung up gives its cause', async () => {
  const fails = async (response) => {
    await trickle(open(response), wordByWord('chat').begun.slice(0, 20));
    response.write(sse([{ error: { message: 'The cause.' } }]), () => response.destroy());
  };
  expect((await play('generic', { answers: [fails, fails] })).failure.error).toContain('The cause.');
});

test('an answer of far more bytes than are held comes whole', async () => {
  const deltas = Array.from({ length: 5000 }, (_, index) => ({ content: `${index},` }));
  const padded = chat(deltas).map((event) => ({ ...event, obfuscation: 'x'.repeat(400) }));
  const { turn } = await play('generic', { answers: [padded] });
  expect(turn.response).toBe(deltas.map(({ content }) => content).join(''));
});

test('no compression is asked for, and a compressed answer that was cut short is tried again', async () => {
  const { begun, end } = wordByWord('chat');
  const zipped = gzipSync(sse([...begun, ...end]));
  const answer = (bytes) => (response) => response.writeHead(200, { 'content-encoding': 'gzip' }).end(bytes);
  const { turn, requests } = await play('generic', {
    answers: [answer(zipped.subarray(0, zipped.length / 2)), answer(zipped)],
  });
  expect(turn.response).toBe(TEXT);
  expect(requests.map(({ headers }) => headers['accept-encoding'])).toEqual(['identity', 'identity']);
});
