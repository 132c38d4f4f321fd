import { offeredNames } from '@threadlog/runtime/mcp/names';
import { InMemory } from '../support/in-memory';
import { calls, outcomes, useMcp } from '../support/mcp-servers';
import { scriptedAgents } from '../support/scripted-agents';
import { latch, until } from '../support/until';

const { atEnd, chat, httpShop, skip, warnings } = useMcp();

const down = (_, response) => response.writeHead(503).end();
const optional = ({ url }, options) => ({ url, optional: true, include: ['echo'], ...options });
const many = (step) => Array(1000).fill(step);

/** Sends messages until the model is offered just these tools. */
const offers = (ada, tools) =>
  until(async () => (await ada.send('Now?')) && ada.requests.at(-1).tools.join() === tools.join());

test('an agent works without an optional server, and gets its tools and instructions when it is back', async () => {
  const server = await httpShop('current', { intercept: down, instructions: 'Echo twice.' });
  const missing = { command: 'threadlog-test-no-such-program', optional: true };
  const ada = await chat({ mcpServers: { shop: optional(server), missing } }, many('Done.'));
  expect((await ada.send('Hi.')).response).toBe('Done.');
  expect(ada.requests).toMatchObject([{ tools: [], instructions: undefined }]);
  expect(warnings.map((warning) => /"(\w+)" is unavailable/.exec(warning)[1]).sort()).toEqual([
    'missing',
    'shop',
  ]);

  server.intercept = undefined;
  skip(30_000);
  await offers(ada, ['shop_echo']);
  expect(ada.requests.at(-1).instructions).toContain('Echo twice.');
});

test('a server that hangs is asked once, and messages go on while it does', async () => {
  const thawed = latch();
  const server = await httpShop('current');
  server.intercept = ({ body }) => body?.method === 'tools/list' && thawed;
  const ada = await chat({ mcpServers: { shop: optional(server) } }, many('Done.'));
  await until(() => server.count('tools/list') === 1);
  skip(5000);
  // If each waited for the server, these would outlast its request.
  for (let sent = 0; sent < 20; sent++) expect((await ada.send('Hi.')).response).toBe('Done.');
  expect([ada.requests.at(-1).tools, server.count('tools/list'), warnings]).toEqual([[], 1, []]);
  thawed.open();
  await offers(ada, ['echo']);
});

test('a call that waits at a gate runs on the same server after an optional one has come', async () => {
  const [main, spare] = [await httpShop('current'), await httpShop('current', { intercept: down })];
  const mcpServers = { spare: optional(spare), main: { url: main.url, include: ['echo'], approval: true } };
  const ada = await chat({ mcpServers }, [calls('echo', { words: 'Hello.' }), ...many('Done.')]);
  const { gates } = await ada.send('Go.');
  spare.intercept = undefined;
  skip(30_000);
  expect(outcomes(await ada.approve(gates[0].id))).toEqual(['Hello.']);
  await offers(ada, ['spare_echo', 'echo']);
  expect([main.count('tools/call'), spare.count('tools/call')]).toEqual([1, 0]);
});

test('a gate stays open on an engine that has not reached the optional server of its tool', async () => {
  const server = await httpShop('current');
  const world = new InMemory();
  const answer = ({ messages }) =>
    messages.length > 1 ? 'Done.' : [{ id: 'a', name: 'echo', args: { words: 'Hello.' } }];
  const newEngine = async () => {
    const mcpServers = { shop: optional(server, { approval: true }) };
    const agents = await scriptedAgents(answer, { agents: { default: { mcpServers } } });
    atEnd(() => agents.close());
    return world.engine(agents);
  };
  const sent = await world.play(await newEngine(), 'Go.');
  const { conversationId, caller } = sent;
  const { data, version: atVersion } = (await world.events(sent)).at(-1);
  const approval = {
    type: 'ResolveGate',
    conversationId,
    caller,
    gateId: data.gate_id,
    atVersion,
    resolution: 'approved',
  };

  server.intercept = down;
  const restarted = await newEngine();
  expect(await restarted.handle(approval)).toMatchObject({ refused: 'unavailable' });
  server.intercept = undefined;
  skip(30_000);
  await until(async () => !(await restarted.handle(approval)).refused);
  await restarted.runUntilRest(conversationId);
  expect((await world.events(sent)).find(({ type }) => type === 'ActionExecuted').data.output).toBe('Hello.');
});

test.each([
  [{ 'a?': ['x', 'own', 'a_own', 'y'], b: ['x', 'own', 'z'] }, ['a_x a_a_own a_own y', 'x b_own z']],
  [{ 'a?': ['x', 'y'], 'b?': ['x', 'a_x'], c: ['b_x'] }, ['a_x a_y', 'b_b_x b_a_x', 'b_x']],
  [{ 'git?': ['hub_x', 'y'], 'git_hub?': ['x'] }, [' git_y', 'git_hub_x']],
])('the names of %j are the same whichever optional server is away', (lists, expected) => {
  const servers = Object.entries(lists).map(([name, tools]) => ({
    name: name.replace('?', ''),
    isOptional: name.endsWith('?'),
    tools,
  }));
  const namesOf = (present) => offeredNames(['own'], present).map((names) => names.join(' '));
  expect(namesOf(servers)).toEqual(expected);
  for (const [index, away] of servers.entries()) {
    if (!away.isOptional) continue;
    expect(namesOf(servers.with(index, { ...away, tools: [] }))).toEqual(expected.with(index, ''));
  }
});
