import { useStack } from '../support/stack';
import { never } from '../support/until';
import { call } from '../support/world';

const KIB = 1024;
/** The limit is on what is stored, and JSON adds its field names. */
const MOST_BYTES = 8.5 * KIB * KIB;
const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const large = (index, kib = 500) => `${index} `.padEnd(kib * KIB, 'x');
const numberOf = (text) => parseInt(text);

const stack = useStack({
  env: { THREADLOG_RATE_LIMIT: '0' },
  config: {
    tools: { fetch: {}, refund: { approval: true } },
    agents: { default: { maxContextMessages: 4 } },
  },
});

/** Follows a route's cursor to its end, and checks each page's size on the way. */
async function pagesOf(path, nextQuery = (page) => page.next_cursor && `&cursor=${page.next_cursor}`) {
  const pages = [];
  for (let query = ''; typeof query === 'string'; query = nextQuery(pages.at(-1))) {
    pages.push(await stack.ok('GET', path + query));
    expect(JSON.stringify(pages.at(-1)).length).toBeLessThan(MOST_BYTES);
  }
  expect(pages.length).toBeGreaterThan(1);
  return pages;
}

async function historyOf(thread) {
  const older = (page) => page.has_more && `&before=${encodeURIComponent(page.oldest_timestamp)}`;
  const pages = await pagesOf(`/api/chat/history?thread_id=${thread}&limit=1000`, older);
  return pages.reverse().flatMap(({ turns }) => turns);
}

async function statesOf(thread) {
  const pages = await pagesOf(`/api/conversations/${thread}/state?limit=1000`);
  return pages.reverse().flatMap(({ turns }) => turns);
}

const itemsOf = async (path) => (await pagesOf(path)).flatMap(({ items }) => items);

test('large turns come whole and once each, in pages of history, state and log', async () => {
  const thread = await stack.newThread();
  for (let index = 0; index < 20; index++) await stack.send(['Read.'], { thread, prompt: large(index) });
  await stack.play(['Last.'], { thread, prompt: '20' });
  const inputs = [...times(20, (index) => large(index).length), 2];

  for (const turns of [await historyOf(thread), await statesOf(thread)]) {
    expect(turns.map(({ user_input }) => numberOf(user_input))).toEqual(times(21, Number));
    expect(turns.map(({ user_input }) => user_input.length)).toEqual(inputs);
  }
  const logged = await itemsOf(`/api/conversations/${thread}/log?limit=1000`);
  expect(logged.map(({ event }) => event.version)).toEqual(times(1 + 21 * 4, (index) => index + 1));
});

test('a long queue is paged too', async () => {
  const { thread } = await stack.send([never], { prompt: '0' });
  for (let index = 1; index <= 40; index++) await stack.send([], { thread, prompt: large(index) });

  for (const turns of [await historyOf(thread), await statesOf(thread)])
    expect(turns.map(({ user_input }) => numberOf(user_input))).toEqual(times(41, Number));
});

test('large calls are paged in lists, and cut in the state of a turn that is larger than a page', async () => {
  const steps = times(20, (index) => [call('fetch', { text: large(index) })]);
  const { thread } = await stack.play([...steps, 'Done.']);

  for (const path of [`/api/conversations/${thread}/tool-executions?`, '/api/tool-executions?tool=fetch&']) {
    const numbers = (await itemsOf(`${path}limit=1000`)).map(({ input_params }) =>
      numberOf(input_params.text),
    );
    expect(numbers.sort((a, b) => a - b)).toEqual(times(20, Number));
  }
  const state = await stack.ok('GET', `/api/conversations/${thread}/state`);
  expect(JSON.stringify(state).length).toBeLessThan(MOST_BYTES);
  expect(state.turns).toMatchObject([{ abridged: true, response: 'Done.' }]);
  expect(state.turns[0].executions).toHaveLength(20);
});

test('large gates are paged', async () => {
  for (let index = 0; index < 20; index++) {
    const { thread } = await stack.send([[call('refund', { text: large(index) })]]);
    await stack.openGates(thread);
  }
  const gates = await itemsOf('/api/gates?limit=1000');
  expect(new Set(gates.map(({ request_id }) => request_id)).size).toBe(20);
});
