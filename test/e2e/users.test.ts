import { randomUUID } from 'node:crypto';
import Ajv from 'ajv';
import { attachment } from '../support/files';
import { clientOf, collect, isDone, newUser, openStream } from '../support/sse';
import { useStack } from '../support/stack';
import { until } from '../support/until';
import { call } from '../support/world';

const stack = useStack({
  config: {
    tools: {
      secret_tool: {},
      refund: { approval: true },
      ask: { wait: 'client' },
      job: { wait: 'callback' },
    },
    agents: { default: { memory: true, members: ['clerk'] }, clerk: {} },
  },
  env: { THREADLOG_LOG_LEVEL: 'debug' },
});

const hello = () => stack.world.script(['Hello.']);
const uiMessage = (role, ...parts) => ({ id: randomUUID(), role, parts });

describe('every route in the OpenAPI document', () => {
  /**
   * How to call each route on the owner's data, and what another user gets. Where that is a success, the route
   * answers with the caller's own data. The owner's own calls come in this order, so those that destroy are last.
   */
  const ROUTES = {
    'GET /api/me': () => ({ other: 200 }),
    'GET /api/me/operator': () => ({ other: 200 }),
    'GET /api/questions': () => ({ other: 200 }),
    'GET /api/held': () => ({ other: 403, asAdmin: true }),
    'POST /api/conversations/{id}/release': ({ thread }) => ({ id: thread, other: 403, asAdmin: true }),
    'GET /api/conversations/{id}/turns/{turnId}/case': ({ thread, execution }) => ({
      id: thread,
      turnId: execution.turn_id,
      hasOwnersData: true,
    }),
    'GET /api/profile': () => ({ other: 200 }),
    'GET /api/agents': () => ({ other: 200 }),
    'GET /api/health': () => ({ other: 200, isPublic: true }),
    'GET /api/gates/{id}': ({ gate }) => ({ id: gate, hasOwnersData: true }),
    'GET /api/conversations/{id}/state/stream': ({ thread }) => ({ id: thread, query: 'after=0' }),
    'GET /api/stats': () => ({ other: 200, hasOwnersData: true }),
    'GET /api/status': () => ({ other: 403, asAdmin: true }),
    'GET /api/gates': () => ({ other: 200, hasOwnersData: true }),
    'GET /api/tool-executions': () => ({ other: 200, hasOwnersData: true }),
    'GET /api/chat/threads': () => ({ other: 200, hasOwnersData: true }),
    'GET /api/chat/events': () => ({
      query: 'last_event_id=0:0',
      other: 200,
      hasOwnersData: true,
      takesQueryToken: true,
    }),
    'GET /api/chat/history': ({ thread }) => ({ query: `thread_id=${thread}` }),
    'GET /api/conversations/{id}/state': ({ thread }) => ({ id: thread }),
    'GET /api/conversations/{id}/log': ({ thread }) => ({ id: thread }),
    'GET /api/conversations/{id}/model-steps/{stepId}/instructions': ({ thread, stepId }) => ({
      id: thread,
      stepId,
      other: 403,
      asAdmin: true,
    }),
    'GET /api/conversations/{id}/events': ({ thread }) => ({ id: thread, takesQueryToken: true }),
    'GET /api/conversations/{id}/tool-executions': ({ thread }) => ({ id: thread }),
    'GET /api/messages/{id}/tool-executions': ({ execution }) => ({ id: execution.message_id }),
    'GET /api/messages/{id}/steps': ({ execution }) => ({ id: execution.message_id }),
    'GET /api/tool-executions/{id}': ({ execution }) => ({ id: execution.id }),
    'GET /api/ai-sdk/chat/{id}/stream': () => ({ id: 'chat', other: 204 }),
    'GET /api/ai-sdk/chat/{id}/messages': () => ({ id: 'chat', other: 200, hasOwnersData: true }),
    'GET /api/conversations': () => ({ query: 'q=secret', other: 200, hasOwnersData: true }),
    'GET /api/conversations/{id}/files/{fileId}': ({ waiting }) => ({ ...waiting, hasOwnersData: true }),
    'PATCH /api/conversations/{id}': ({ thread }) => ({ id: thread, body: { title: 'A secret title' } }),
    'PUT /api/conversations/{id}/turns/{turnId}/feedback': ({ waiting }) => ({
      ...waiting,
      body: { score: 1, comment: 'Good' },
    }),
    'DELETE /api/conversations/{id}/turns/{turnId}/feedback': ({ waiting }) => waiting,
    'POST /api/conversations/{id}/calls/{callId}/result': ({ waiting }) => ({
      ...waiting,
      body: { output: { colour: 'red' } },
    }),
    'POST /api/callbacks/{token}': ({ waiting }) => ({
      ...waiting,
      body: { output: 'Built' },
      other: 202,
      isPublic: true,
    }),
    'POST /api/ag-ui': () => ({
      body: { threadId: 't', runId: 'r', messages: [{ id: 'm', role: 'user', content: hello() }] },
      other: 200,
    }),
    'GET /api/memories': () => ({ other: 200, hasOwnersData: true }),
    'DELETE /api/memories/{id}': ({ memory }) => ({ id: memory }),
    'POST /api/conversations/{id}/fork': ({ thread }) => ({ id: thread, body: {} }),
    'POST /api/ag-ui/stop': () => ({ body: { threadId: 't' }, other: 200 }),
    'GET /api/missions': () => ({ other: 200, hasOwnersData: true }),
    'GET /api/missions/{id}': ({ mission }) => ({ id: mission }),
    'POST /api/missions': () => ({ body: { name: 'Daily', goal: hello() }, other: 201 }),
    'PATCH /api/missions/{id}': ({ mission }) => ({ id: mission, body: { timezone: 'Asia/Tokyo' } }),
    'POST /api/missions/{id}/pause': ({ mission }) => ({ id: mission }),
    'POST /api/missions/{id}/resume': ({ mission }) => ({ id: mission }),
    'POST /api/missions/{id}/fire': ({ mission }) => ({ id: mission }),
    'POST /api/missions/{id}/complete': ({ mission }) => ({ id: mission }),
    'POST /api/conversations': () => ({ body: { content: hello() }, other: 202 }),
    'DELETE /api/conversations/{id}/always/{gateId}': ({ thread, gate }) => ({ id: thread, gateId: gate }),
    'POST /api/chat/thread/new': () => ({ other: 200 }),
    'POST /api/ai-sdk/chat': ({ gate }) => {
      const answer = {
        type: 'tool-refund',
        state: 'approval-responded',
        approval: { id: gate, approved: true },
      };
      return { body: { id: 'chat', messages: [uiMessage('assistant', answer)] } };
    },
    'POST /api/chat/approval': ({ gate }) => ({ body: { request_id: gate, action: 'approve' } }),
    'POST /api/chat/gate/resolve': ({ gate, thread }) => ({
      body: { request_id: gate, thread_id: thread, resolution: 'approved' },
    }),
    'POST /api/conversations/{id}/events': ({ thread }) => ({
      id: thread,
      body: { turn_id: 'recorded', message: 'Hi', events: [{ type: 'done', executionId: 'run' }] },
    }),
    'POST /api/conversations/{id}/messages': ({ thread }) => ({ id: thread, body: { content: hello() } }),
    'POST /api/chat/send': ({ thread }) => ({ body: { thread_id: thread, content: hello() } }),
    'POST /api/run': ({ thread }) => ({ body: { thread_id: thread, content: hello(), wait_ms: 0 } }),
    'POST /api/chat/stop': ({ thread }) => ({ body: { thread_id: thread } }),
    'POST /api/conversations/{id}/assign': ({ thread }) => ({
      id: thread,
      body: { to: 'human' },
      asAdmin: true,
    }),
    'POST /api/conversations/{id}/replies': ({ thread }) => ({
      id: thread,
      body: { content: 'Hi' },
      asAdmin: true,
    }),
    'DELETE /api/messages/{id}/steps': ({ execution }) => ({ id: execution.message_id }),
    'DELETE /api/tool-executions/{id}': ({ execution }) => ({ id: execution.id }),
    'DELETE /api/conversations/{id}/tool-executions': ({ thread }) => ({ id: thread }),
    'DELETE /api/conversations/{id}': ({ thread }) => ({ id: thread }),
  };
  let document, routes, owner, other, data;

  /** A stream that never ends is read up to a turn's end. */
  async function request(route, token, extraQuery) {
    const [method, template] = route.split(' ');
    const { query, body, ...params } = ROUTES[route](data);
    const headers = {
      ...(token && { authorization: `Bearer ${token}` }),
      ...(body && { 'content-type': 'application/json' }),
    };
    const url = `${stack.gateway.url}${template.replace(/{(\w+)}/g, (_, name) => params[name])}?${[query, extraQuery].filter(Boolean).join('&')}`;
    const response = await fetch(url, { method, headers, body: JSON.stringify(body) });
    const isEndless = method === 'GET' && /\/(events|state\/stream)$/.test(template);
    let text = '';
    for await (const part of response.body?.pipeThrough(new TextDecoderStream()) ?? []) {
      text += part;
      if (isEndless && /"Done"|"ThreadCompleted"|"has_calls":false/.test(text)) break;
    }
    return { status: response.status, text };
  }

  beforeAll(async () => {
    document = await stack.ok('GET', '/openapi.json', undefined, { token: null });
    routes = Object.entries(document.paths).flatMap(([path, item]) =>
      Object.keys(item).map((method) => `${method.toUpperCase()} ${path}`),
    );
    [owner, other] = [await newUser(stack, 'secret owner'), await newUser(stack, 'other')];
    const task = stack.world.script(['A secret finding.']);
    for (const steps of [
      [[call('secret_tool'), call('clerk', { task })], 'A secret reply.'],
      [[call('refund', { secret: 1 })], 'Refunded.'],
    ]) {
      const messages = [
        uiMessage('user', { type: 'text', text: stack.world.script(steps, `secret ${randomUUID()}`) }),
      ];
      const { headers } = await stack.http('POST', '/api/ai-sdk/chat', { id: 'chat', messages }, owner);
      data = { thread: headers.get('threadlog-conversation-id') };
    }
    data.gate = (await stack.openGates(data.thread))[0].request_id;
    [data.execution] = (await owner.client.executions({ threadId: data.thread })).items;
    data.stepId = (await owner.client.state(data.thread)).turns[0].model_steps[0].id;
    const ask = call('ask');
    const attachments = [attachment('a.txt', 'text/plain', 'A secret file.')];
    const { thread: id, turnId } = await stack
      .as({ token: owner.token })
      .send([[ask, call('job')], 'Done.'], { attachments });
    await stack.waitingCalls(id, 2);
    const fileId = (await stack.history(id)).turns[0].files[0].id;
    data.waiting = { id, turnId, fileId, callId: ask.id, token: stack.world.runsIn(id)[0].callbackToken };
    data.mission = (
      await stack.ok('POST', '/api/missions', { name: 'A secret mission', goal: hello() }, owner)
    ).id;
    await stack.as(owner).play([[call('remember', { text: 'A secret note.' })], 'Noted.']);
    data.memory = (await stack.ok('GET', '/api/memories', undefined, owner)).items[0].id;
    await collect(other.client.sendAndStream((await other.client.newThread()).id, hello()));
  });

  test('is one that this suite knows how to call', () => {
    expect(routes.toSorted()).toEqual(Object.keys(ROUTES).toSorted());
  });

  test('answers 401 with no token or a wrong one, and to a query token unless it is an event stream', async () => {
    for (const route of routes.filter((named) => !ROUTES[named](data).isPublic)) {
      const statuses = [
        await request(route),
        await request(route, `${owner.token}x`),
        await request(route, null, `token=${owner.token}`),
      ];
      const viaQuery = ROUTES[route](data).takesQueryToken ? 200 : 401;
      expect([route, ...statuses.map(({ status }) => status)]).toEqual([route, 401, 401, viaQuery]);
    }
    expect(stack.gateway.stderr).not.toContain(owner.token);
  });

  test("gives another user none of the owner's data, and lets them change none", async () => {
    const owned = async () => [
      await stack.events(data.thread),
      await stack.ok('GET', '/api/missions', undefined, owner),
    ];
    const before = await owned();
    for (const route of routes) {
      const { status, text } = await request(route, other.token);
      expect([route, status]).toEqual([route, ROUTES[route](data).other ?? 404]);
      expect(`${route} ${text}`).not.toMatch(new RegExp(`secret|${data.thread}`));
    }
    expect((await stack.http('GET', `/api/gates?thread_id=${data.thread}`, undefined, other)).status).toBe(
      404,
    );
    expect(await owned()).toEqual(before);
  });

  test('serves the same request for the owner, in the shape that the document gives', async () => {
    const admin = await newUser(stack, 'operator', true);
    expect((await admin.client.state(data.thread)).conversation.user_id).toBe('secret owner');
    const ajv = new Ajv({ strict: false, validateFormats: false });
    // Ajv reads neither of these as OpenAPI 3.0 writes them.
    const { components, paths } = JSON.parse(JSON.stringify(document), (key, value) => {
      if (key === 'exclusiveMinimum') return undefined;
      return value?.nullable ? { anyOf: [{ ...value, nullable: undefined }, { type: 'null' }] } : value;
    });
    for (const route of Object.keys(ROUTES)) {
      const { asAdmin, hasOwnersData, body } = ROUTES[route](data);
      // A turn cannot be recorded while another runs.
      if (route === 'POST /api/conversations/{id}/events') await stack.settled(data.thread);
      const { status, text } = await request(route, (asAdmin ? admin : owner).token);
      const [method, path] = route.split(' ');
      const { responses, requestBody } = paths[path][method.toLowerCase()];
      expect([route, status < 300 && status in responses, text]).toEqual([
        route,
        true,
        expect.stringMatching(hasOwnersData ? 'secret' : ''),
      ]);
      expect([route, requestBody !== undefined]).toEqual([route, body !== undefined]);
      for (const [part, value] of [
        [requestBody, () => body],
        [responses[status], () => JSON.parse(text)],
      ]) {
        const schema = part?.content?.['application/json']?.schema;
        if (schema)
          expect([route, ajv.validate({ ...schema, components }, value()) || ajv.errors]).toEqual([
            route,
            true,
          ]);
      }
    }
  });

  test('describes its request from the checks that validate it', () => {
    expect(document.components.schemas.SendDto).toMatchObject({
      required: ['content'],
      properties: {
        thread_id: { type: 'string', format: 'uuid' },
        tools: { type: 'array', items: { type: 'string' } },
      },
    });
    expect(document.paths['/api/tool-executions'].get.parameters).toEqual(
      expect.arrayContaining([
        expect.objectContaining({
          name: 'limit',
          required: false,
          schema: { type: 'integer', minimum: 1, maximum: 1000 },
        }),
        expect.objectContaining({ name: 'type', schema: { type: 'string', enum: ['local', 'mcp'] } }),
      ]),
    );
  });
});

describe('with a second gateway', () => {
  let gateways;
  beforeAll(async () => {
    const limited = { THREADLOG_RATE_LIMIT: '3' };
    gateways = await Promise.all([stack.run('gateway', limited), stack.run('gateway', limited)]);
  });

  test('a token is stored as a hash, and revoking it ends its requests and streams on both', async () => {
    const json = async (...args) => JSON.parse((await stack.cli(['token', ...args, '--json'])).stdout);
    const { id, token } = await json('create', 'ada');
    const kept = await newUser(stack, 'ada');
    expect(await clientOf(stack, token).me()).toEqual({ user_id: 'ada', admin: false });
    expect((await json('list')).items).toContainEqual({
      id,
      user_id: 'ada',
      admin: false,
      created_at: expect.any(String),
    });
    expect(JSON.stringify(await stack.log.state.get(`tokens.${id}`))).not.toContain(token.slice(-20));
    const streams = await Promise.all(
      gateways.map((gateway) => openStream(gateway, `/api/chat/events?token=${token}`, { token: null })),
    );
    const keptStream = await openStream(gateways[0], '/api/chat/events', kept);

    expect(await json('revoke', id)).toEqual({ id, revoked: true });
    await Promise.all(streams.map(({ ended }) => ended));
    for (const gateway of gateways)
      expect((await stack.http('GET', '/api/me', undefined, { token, gateway })).status).toBe(401);
    await expect(clientOf(stack, token).chatEvents().next()).rejects.toMatchObject({ status: 401 });
    await kept.client.send(hello());
    await keptStream.upTo(isDone);
    keptStream.close();
    expect(await stack.cli(['token', 'revoke', '*'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('token list'),
    });
  });

  test('a gateway that missed the word of a revocation finds out by itself', async () => {
    const { id, token } = await newUser(stack, 'eve');
    const stream = await openStream(gateways[0], '/api/chat/events', { token });
    await stack.log.state.delete(`tokens.${id}`);
    await stream.ended;
    expect((await stack.http('GET', '/api/me', undefined, { token, gateway: gateways[0] })).status).toBe(401);
  });

  test('the rate limit is per user, over all gateways and all ways to send', async () => {
    const { token, client } = await newUser(stack, 'eager');
    const thread = (await client.newThread()).id;
    const post = (path, body, gateway) => stack.http('POST', path, body, { token, gateway });
    for (const gateway of [...gateways, gateways[0]]) {
      expect((await post('/api/chat/send', { content: hello() }, gateway)).status).toBe(202);
    }
    await stack.settled(thread);

    const refused = [
      await post('/api/chat/send', { content: 'a' }, gateways[1]),
      await post(`/api/conversations/${thread}/messages`, { content: 'a' }, gateways[0]),
      await post(
        '/api/ai-sdk/chat',
        { id: 'a', messages: [uiMessage('user', { type: 'text', text: 'a' })] },
        gateways[1],
      ),
    ];
    for (const { status, headers } of refused)
      expect([status, headers.get('retry-after')]).toEqual([429, expect.stringMatching(/^[1-9]\d?$/)]);
    expect(await stack.events(thread, 'MessageReceived')).toHaveLength(3);
    await (await newUser(stack, 'calm')).client.send(hello());
  });

  test('new conversations, firings and recording each have a budget of their own', async () => {
    const { token } = await newUser(stack, 'busy');
    const post = (path, body) => stack.http('POST', path, body, { token, gateway: gateways[0] });
    /** How many succeed before the first 429. */
    const accepted = async (counted, path, body) => {
      for (let count = 0; count < 200; count++) {
        const answer = await post(path, body?.(count));
        if (answer.status < 300) continue;
        expect(answer).toMatchObject({ status: 429, body: expect.stringContaining(counted) });
        return count;
      }
    };
    const mission = (await post('/api/missions', { name: 'Watch', goal: hello() })).body;
    const turn = (count) => ({ turn_id: `t${count}`, message: 'Hi', events: [{ type: 'done' }] });

    expect(await accepted('new conversations', '/api/chat/thread/new')).toBe(5);
    expect(await accepted('mission firings', `/api/missions/${mission.id}/fire`)).toBe(3);
    expect(await accepted('recording', `/api/conversations/${randomUUID()}/events`, turn)).toBe(150);
    expect(await accepted('messages', '/api/chat/send', () => ({ content: hello() }))).toBe(3);
  });
});

test('a body over 14 MiB is 413', async () => {
  // The gateway may close the connection while the body is still on its way, so the answer is not always read.
  const answer = await until(() =>
    stack.http('POST', '/api/chat/send', { content: 'a', padding: 'x'.repeat(14 * 2 ** 20) }),
  );
  expect(answer.status).toBe(413);
});
