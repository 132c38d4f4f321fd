import { randomUUID } from 'node:crypto';
import { useSignIn } from '../support/identity-provider';
import { json } from '../support/operations';
import { isDone, openStream } from '../support/sse';
import { latch, never, until } from '../support/until';
import { call } from '../support/world';

const stack = useSignIn({
  config: {
    tools: { lookup: {}, slow: {}, refund: { approvers: ['supervisor'] } },
    agents: {
      default: { members: ['clerk'], missions: true },
      clerk: {},
      staff: { access: ['clerk', 'boss'], missions: true },
      gold: { missions: true },
      broken: {},
    },
    extra: `
      const { PublicError } = await import(${JSON.stringify(require.resolve('../../dist/libs/sdk/src/index.js'))});
      const failing = (error) => () => { throw error; };
      Object.assign(config.agents.default.tools, {
        kind: { execute: failing(new PublicError('Order 7 has shipped.')) },
        both: { execute: failing(Object.assign(new Error('INTERNAL'), { publicMessage: 'Try later.' })) },
        unchecked: { approval: failing(new Error('INTERNAL check')), execute() {} },
      });
      config.agents.gold.access = async ({ tenant, context }) => tenant === 'acme' && context.plan === 'gold';
      const slowly = () => new Promise((admit) => setTimeout(admit, 2000, true));
      config.agents.patient = { model, access: ({ tenant }) => tenant === 'distant' && slowly() };
      config.agents.broken.access = failing(new Error('INTERNAL access'));
      config.agents.unwritten = { model, access: ['clerk'], instructions: failing(new Error('INTERNAL instructions')) };`,
  },
});

describe('errors', () => {
  const refusal = (_body, response) =>
    void response.writeHead(400).end('{"error":{"message":"INTERNAL model"}}');
  const musing = (text) => (_body, response) => {
    const chunk = (delta, finish_reason) =>
      `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason }] })}\n\n`;
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.end(
      `${chunk({ reasoning_content: 'It said INTERNAL.' })}${chunk({ content: text }, 'stop')}data: [DONE]\n\n`,
    );
  };
  const failures = () => [
    call('lookup'),
    call('unchecked'),
    call('both'),
    call('kind'),
    call('clerk', { task: stack.world.script([[call('lookup')], refusal]) }),
  ];
  const ENDINGS = { completed: musing('Sorry.'), failed: refusal, waiting: [call('refund')] };

  /** What every GET route of the OpenAPI document gives the caller about a conversation, by route. */
  async function everythingRead(caller, thread, gateway) {
    const { paths } = await stack.ok('GET', '/openapi.json');
    const { items } = await stack.ok('GET', `/api/conversations/${thread}/tool-executions`);
    const messages = await stack.sql('SELECT id FROM conversation_messages WHERE conversation_id = $1', [
      thread,
    ]);
    const ids = [thread, ...[...items, ...messages].map(({ id }) => id)];
    const read = {};
    for (const [path, { get }] of Object.entries(paths)) {
      if (!get || /\/(events|stream)$/.test(path)) continue;
      const targets = new Set(ids.map((id) => `${path.replace('{id}', id)}?thread_id=${thread}`));
      const answers = [...targets].map((target) => caller.http('GET', target, undefined, { gateway }));
      read[path] = JSON.stringify((await Promise.all(answers)).map(({ body }) => body));
    }
    return read;
  }
  const leaking = (read) => Object.keys(read).filter((name) => read[name].includes('INTERNAL'));

  let v1Gateway;
  beforeAll(async () => {
    stack.world.handlers.lookup = () => Promise.reject(new Error('INTERNAL db-7.corp refused'));
    v1Gateway = await stack.spawn(['gateway'], { THREADLOG_V1_PAGE: 'true' }).listening();
  });

  test.each(Object.keys(ENDINGS))(
    'of a %s turn reach the model and the operator, and no route of its owner',
    async (ending) => {
      const customer = stack.signIn({ tenant: 'acme' });
      const { thread, prompt } = await customer.send([failures(), ENDINGS[ending]]);
      await (ending === 'waiting' ? customer.openGates(thread) : customer.settled(thread));

      const results = stack.world.requestsFor(prompt)[1].messages.filter(({ role }) => role === 'tool');
      expect(results.map(({ content }) => content.includes('INTERNAL'))).toEqual([
        true,
        true,
        true,
        false,
        true,
      ]);
      expect(leaking(await everythingRead(stack, thread))).toEqual(
        expect.arrayContaining([
          '/api/chat/history',
          '/api/conversations/{id}/state',
          '/api/tool-executions',
        ]),
      );
      for (const gateway of [stack.gateway, v1Gateway])
        expect(leaking(await everythingRead(customer, thread, gateway))).toEqual([]);
      if (ending === 'waiting')
        expect(
          leaking(await everythingRead(stack.signIn({ tenant: 'acme', roles: ['supervisor'] }), thread)),
        ).toEqual([]);

      const [turn] = (await customer.history(thread)).turns;
      expect(turn.state).toBe({ completed: 'Completed', failed: 'Failed', waiting: 'Processing' }[ending]);
      expect(turn.tool_calls.filter(({ has_error }) => has_error).map(({ error }) => error)).toEqual(
        expect.arrayContaining(['The call failed.', 'Try later.', 'Order 7 has shipped.']),
      );
    },
  );

  test('and reasoning that a stop cut short reach the operator, and neither the owner nor their stream', async () => {
    const customer = stack.signIn();
    const thread = await customer.newThread();
    const watch = (options) =>
      openStream(stack.gateway, `/api/conversations/${thread}/state/stream`, options);
    await customer.send([{ reasoning: 'It said INTERNAL.', text: 'Well', hold: never() }], { thread });
    const streams = [await watch(), await watch({ token: customer.token })];
    const frames = await Promise.all(streams.map((stream) => stream.upTo(({ text }) => text === 'Well')));
    expect(frames.map((seen) => JSON.stringify(seen).includes('INTERNAL'))).toEqual([true, false]);
    for (const stream of streams) stream.close();

    await customer.ok('POST', '/api/chat/stop', { thread_id: thread });
    await customer.settled(thread);
    expect(leaking(await everythingRead(stack, thread))).toContain('/api/conversations/{id}/state');
    expect(leaking(await everythingRead(customer, thread))).toEqual([]);
  });

  test.each(['completed', 'failed'])(
    'of a %s turn are on no stream of its owner, live or replayed',
    async (ending) => {
      async function streamed({ token }) {
        const open = (path, options, gateway = stack.gateway) =>
          openStream(gateway, path, { token, ...options });
        const thread = await stack.newThread({ token });
        const live = [await open('/api/chat/events'), await open('/api/chat/events', {}, v1Gateway)];
        const content = () => stack.world.script([failures(), ENDINGS[ending]]);
        const steps = await open(`/api/conversations/${thread}/messages`, { body: { content: content() } });
        for (const stream of live) await stream.upTo(({ type }) => type === 'response' || type === 'error');
        const replayed = await open('/api/chat/events', {
          lastId: live[0].headers.get('threadlog-stream-start'),
        });
        await replayed.upTo(isDone);
        for (const stream of [...live, replayed]) stream.close();

        const hold = latch();
        const text = stack.world.script([
          failures(),
          async (...args) => (await hold, ENDINGS[ending](...args)),
        ]);
        const body = { id: 'chat', messages: [{ role: 'user', parts: [{ type: 'text', text }] }] };
        const chat = stack.ok('POST', '/api/ai-sdk/chat', body, { token });
        await until(() => stack.world.requestsFor(text).length === 2);
        const resumed = await fetch(`${stack.gateway.url}/api/ai-sdk/chat/chat/stream`, {
          headers: { authorization: `Bearer ${token}` },
        });
        hold.open();
        await steps.ended;
        const texts = Object.entries({ live: live[0], page: live[1], replayed, steps }).map(
          ([name, { frames }]) => [name, JSON.stringify(frames)],
        );
        return { ...Object.fromEntries(texts), chat: await chat, resumed: await resumed.text() };
      }
      const [internal, customers] = [
        await streamed(await stack.user(randomUUID())),
        await streamed(stack.signIn()),
      ];
      expect(leaking(internal)).toEqual(['live', 'page', 'replayed', 'steps', 'chat', 'resumed']);
      expect(leaking(customers)).toEqual([]);
      for (const name of ['live', 'replayed', 'chat', 'resumed'])
        expect(customers[name]).toContain('Order 7 has shipped.');
    },
  );

  test("of an agent's instructions fail the turn before the model is asked", async () => {
    const clerk = stack.signIn({ roles: ['clerk'] });
    const { thread, prompt, turn } = await clerk.play(['Never said.'], { agent: 'unwritten' });
    expect([turn.state, stack.world.requestsFor(prompt)]).toEqual(['Failed', []]);
    expect((await stack.eventOf(thread, 'ThreadFailed')).data.error).toContain('INTERNAL instructions');
    expect(leaking(await everythingRead(clerk, thread))).toEqual([]);
  });
});

describe('agents', () => {
  test.each([
    [{}, ['default']],
    [{ roles: ['boss'] }, ['default', 'staff']],
    [{ tenant: 'acme', plan: 'gold' }, ['default', 'gold']],
    [{ tenant: 'globex', plan: 'gold' }, ['default']],
  ])('a user with %j is offered %j, and reaches no other by any route', async (claims, names) => {
    const user = stack.signIn(claims);
    expect(await user.ok('GET', '/api/agents')).toEqual({ names, default: 'default' });
    const thread = await user.newThread();
    const content = stack.world.script(['Done.']);
    const { id } = await user.ok('POST', '/api/missions', { name: 'Watch', goal: content });
    for (const agent of ['staff', 'gold', 'clerk', 'broken']) {
      const requests = [
        ['POST', '/api/chat/send', { thread_id: thread, content }],
        ['POST', `/api/conversations/${thread}/messages`, { content }],
        [
          'POST',
          '/api/ai-sdk/chat',
          { id: agent, messages: [{ role: 'user', parts: [{ type: 'text', text: content }] }] },
        ],
        ['POST', '/api/missions', { name: 'Watch', goal: content }],
        ['PATCH', `/api/missions/${id}`, {}],
      ];
      const answers = await Promise.all(
        requests.map(([method, path, body]) => user.http(method, path, { ...body, agent })),
      );
      expect([agent, ...answers.map(({ status }) => status)]).toEqual(
        names.includes(agent) ? [agent, 202, 200, 200, 201, 200] : [agent, 403, 403, 403, 403, 403],
      );
      expect(JSON.stringify(answers)).not.toContain('INTERNAL');
    }
    const unknown = await user.http('POST', '/api/chat/send', { content, agent: 'nobody' });
    expect([unknown.status, unknown.body.includes('clerk')]).toEqual([400, false]);
  });

  test('an engine that is slower than the gateway waits for each try still gets its answers through', async () => {
    const user = stack.signIn({ tenant: 'distant' });
    const [offered, { thread, turn }] = await Promise.all([
      user.ok('GET', '/api/agents'),
      user.play(['Hello.'], { agent: 'patient' }),
    ]);
    expect(offered.names).toEqual(['default', 'patient']);
    expect(turn.response).toBe('Hello.');
    expect(await stack.events(thread, 'MessageReceived')).toHaveLength(1);
  });

  test('a plain token reaches them all', async () => {
    const user = stack.as(await stack.user('plain'));
    expect((await user.ok('GET', '/api/agents')).names).toEqual(
      expect.arrayContaining(['staff', 'clerk', 'broken']),
    );
    expect((await user.play(['Done.'], { agent: 'staff' })).turn.response).toBe('Done.');
  });
});

describe('a conversation that its owner deletes', () => {
  test('is gone for them, and whole for the operator, also after a rebuild', async () => {
    const customer = stack.signIn({ tenant: 'acme' });
    const stream = await openStream(stack.gateway, '/api/chat/events', customer);
    stream.close();
    const { thread, turn } = await customer.play([[call('slow')], 'Done.']);
    const [execution] = (await customer.ok('GET', '/api/tool-executions')).items;
    const before = await stack.events(thread);

    expect((await customer.http('DELETE', `/api/conversations/${thread}`)).status).toBe(204);

    async function expectHidden() {
      const requests = [
        ['GET', `/api/chat/history?thread_id=${thread}`],
        ['GET', '/api/chat/history'],
        ['GET', `/api/conversations/${thread}/state`],
        ['GET', `/api/conversations/${thread}/tool-executions`],
        ['GET', `/api/tool-executions/${execution.id}`],
        ['GET', `/api/messages/${turn.user_message_id}/steps`],
        ['GET', `/api/gates?thread_id=${thread}`],
        ['POST', '/api/chat/send', { thread_id: thread, content: 'Hello?' }],
        ['DELETE', `/api/conversations/${thread}`],
      ];
      for (const request of requests)
        expect([request, (await customer.http(...request)).status]).toEqual([request, 404]);
      for (const list of ['/api/chat/threads', '/api/tool-executions'])
        expect(JSON.stringify(await customer.ok('GET', list))).not.toContain(thread);
      expect((await stack.history(thread)).turns).toMatchObject([{ response: 'Done.' }]);
    }
    await expectHidden();
    expect(await stack.events(thread)).toMatchObject([...before, { type: 'ConversationHidden' }]);
    await json(stack, ['rebuild']);
    await expectHidden();

    await stack.play(['An operator goes on.'], { thread });
    const next = await customer.play(['A new one.']);
    const lastId = stream.headers.get('threadlog-stream-start');
    const replay = await openStream(stack.gateway, '/api/chat/events', { token: customer.token, lastId });
    const frames = await replay.upTo(({ content }) => content === 'A new one.');
    replay.close();
    expect([...new Set(frames.map(({ data }) => data.thread_id))]).toEqual([next.thread]);
    expect((await customer.http('GET', `/api/conversations/${thread}/state`)).status).toBe(404);
  });

  test('ends its stream and its thread, so that its gate cannot be approved', async () => {
    const tenant = randomUUID();
    const [customer, supervisor] = [
      stack.signIn({ tenant }),
      stack.signIn({ tenant, roles: ['supervisor'] }),
    ];
    const thread = await customer.newThread();
    const body = { content: stack.world.script([[call('refund')], 'Said later.']) };
    const stream = await openStream(stack.gateway, `/api/conversations/${thread}/messages`, {
      token: customer.token,
      body,
    });
    const [gate] = await customer.openGates(thread);

    await customer.ok('DELETE', `/api/conversations/${thread}`);
    await stream.ended;
    expect((await customer.ok('GET', '/api/gates')).items).toEqual([]);
    expect((await customer.resolve(gate, 'approved')).status).toBe(404);
    expect((await supervisor.resolve(gate, 'approved')).status).toBe(409);
    expect((await stack.settled(thread))[0].state).toBe('Interrupted');
    expect(stack.world.runsIn(thread)).toEqual([]);
    expect((await customer.http('GET', `/api/conversations/${thread}/state`)).status).toBe(404);
  });

  test("gives way to a new one, if it was their assistant's or a chat's", async () => {
    const customer = stack.signIn();
    const messages = [{ role: 'user', parts: [{ type: 'text', text: stack.world.script(['Done.']) }] }];
    const ids = async () => [
      (await customer.ok('GET', '/api/chat/threads')).assistant_thread.id,
      (await customer.http('POST', '/api/ai-sdk/chat', { id: 'chat', messages })).headers.get(
        'threadlog-conversation-id',
      ),
    ];
    const first = await ids();
    for (const id of first) await customer.ok('DELETE', `/api/conversations/${id}`);
    expect(new Set([...first, ...(await ids()), ...(await ids())]).size).toBe(4);
  });
});
