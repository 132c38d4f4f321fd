import { randomUUID } from 'node:crypto';
import { image, png } from '../support/files';
import { useSignIn } from '../support/identity-provider';
import { TOKEN } from '../support/stack';
import { call } from '../support/world';

const stack = useSignIn({
  config: {
    tools: {
      lookup: {},
      ask: { wait: 'client' },
      job: { wait: 'callback' },
      refund: { approvers: ['supervisor'] },
    },
    agents: { default: { members: ['clerk'], missions: true, memory: true }, clerk: {} },
    operators: ['supervisor'],
  },
});

/** All but the admin and the approver have the owner's id, and all end users have the approver's role, which is also the operators'. */
const CALLERS = {
  owner: (sub) => stack.signIn({ sub, tenant: 'acme', roles: ['supervisor'] }),
  'backend for the owner': (sub) => stack.actingFor(sub, { tenant: 'acme', roles: 'supervisor' }),
  "another tenant's user": (sub) => stack.signIn({ sub, tenant: 'globex', roles: ['supervisor'] }),
  approver: () => stack.signIn({ tenant: 'acme', roles: ['supervisor'] }),
  'plain token': (sub) => stack.user(sub),
  admin: () => ({ token: TOKEN }),
};

// Each of these makes something of the owner's, and gives the request that aims at it.
const nothing = () => ({});
const finished = (owner) =>
  owner.play([[call('lookup'), call('clerk', { task: stack.world.script(['Filed.']) })], 'Done.']);
const conversation = async (owner) => ({ id: (await finished(owner)).thread });
const message = async (owner) => ({ id: (await finished(owner)).turn.user_message_id });
const execution = async (owner) => {
  const { thread } = await finished(owner);
  return (await owner.ok('GET', `/api/conversations/${thread}/tool-executions`)).items[0];
};
const modelStep = async (owner) => {
  const { id } = await conversation(owner);
  const { turns } = await owner.ok('GET', `/api/conversations/${id}/state`);
  return { id, stepId: turns[0].model_steps[0].id };
};
const gate = async (owner) =>
  (await owner.openGates((await owner.send([[call('refund')], 'Done.'])).thread))[0];
const mission = (owner) => owner.ok('POST', '/api/missions', { name: 'Watch', goal: content() });
const content = () => stack.world.script(['Done.']);
const withBody = (make, bodyOf) => async (owner) => {
  const made = await make(owner);
  return { id: made.id, body: bodyOf(made) };
};
const byQuery = (make) => async (owner) => {
  const { thread_id, id } = await make(owner);
  return { query: `?thread_id=${thread_id ?? id}` };
};
const file = async (owner) => {
  const { thread, turn } = await owner.play(['Seen.'], { images: [image(png())] });
  return { id: thread, fileId: turn.files[0].id };
};
const turn = async (owner) => {
  const { thread, turnId } = await finished(owner);
  return { id: thread, turnId };
};
const rating = async (owner) => ({ ...(await turn(owner)), body: { score: 1 } });
const waiting = (tool) => async (owner) => {
  const { thread } = await owner.send([[call(tool)], 'Done.']);
  const [{ call_id }] = await owner.waitingCalls(thread);
  return {
    id: thread,
    callId: call_id,
    token: stack.world.runsIn(thread)[0]?.callbackToken,
    body: { output: 'Done' },
  };
};
const memory = async (owner) => {
  await owner.play([[call('remember', { text: 'Likes tea' })], 'Noted.']);
  return (await owner.ok('GET', '/api/memories')).items[0];
};
const withPerson = async (owner) => {
  const { id } = await conversation(owner);
  await stack.ok('POST', `/api/conversations/${id}/assign`, { to: 'human' });
  return { id };
};
const uiMessages = () => [{ id: 'm', role: 'user', parts: [{ type: 'text', text: content() }] }];
const openChat = async (owner) => {
  const text = stack.world.script([[call('refund')], 'Done.']);
  await owner.ok('POST', '/api/ai-sdk/chat', {
    id: 'chat',
    messages: [{ role: 'user', parts: [{ type: 'text', text }] }],
  });
  return { id: 'chat' };
};

// In the order: end user (the owner, also through a backend), another tenant's user, approver, plain token, admin.
// Without a token it is 401, unless there is a sixth.
const ANYONE = [200, 200, 200, 200, 200];
const OWNER_AND_ADMIN = [200, 404, 404, 404, 200];
const OWNER_ALONE = [200, 404, 404, 404, 404];
const INTERNAL = [403, 403, 403, 404, 200];
// prettier-ignore
const RIGHTS = {
  'GET /api/me': [ANYONE, nothing],
  'GET /api/me/operator': [ANYONE, nothing],
  'GET /api/questions': [ANYONE, nothing],
  'GET /api/held': [[403, 403, 403, 403, 200], nothing],
  'POST /api/conversations/{id}/release': [[403, 403, 403, 403, 200], conversation],
  'GET /api/profile': [ANYONE, nothing],
  'GET /api/agents': [ANYONE, nothing],
  'GET /api/health': [[...ANYONE, 200], nothing],
  'GET /api/memories': [ANYONE, nothing],
  'DELETE /api/memories/{id}': [[204, 404, 404, 404, 404], memory],
  'GET /api/stats': [ANYONE, nothing],
  'GET /api/status': [[403, 403, 403, 403, 200], nothing],

  'POST /api/chat/thread/new': [ANYONE, nothing],
  'GET /api/chat/threads': [ANYONE, nothing],
  'GET /api/chat/events': [ANYONE, nothing],
  'GET /api/chat/history': [OWNER_AND_ADMIN, byQuery(conversation)],
  'POST /api/chat/send': [[202, 404, 404, 404, 202], withBody(conversation, ({ id }) => ({ thread_id: id, content: content() }))],
  'POST /api/chat/stop': [OWNER_AND_ADMIN, withBody(gate, ({ thread_id }) => ({ thread_id }))],
  'POST /api/conversations/{id}/messages': [OWNER_AND_ADMIN, withBody(conversation, () => ({ content: content() }))],
  'POST /api/ai-sdk/chat': [ANYONE, withBody(nothing, () => ({ id: randomUUID(), messages: uiMessages() }))],
  'GET /api/ai-sdk/chat/{id}/stream': [[200, 204, 204, 204, 204], openChat],
  'GET /api/ai-sdk/chat/{id}/messages': [ANYONE, openChat],
  'POST /api/ag-ui': [ANYONE, withBody(nothing, () => ({ threadId: 't', runId: randomUUID(), messages: [{ id: randomUUID(), role: 'user', content: content() }] }))],
  'POST /api/ag-ui/stop': [ANYONE, withBody(nothing, () => ({ threadId: 't' }))],

  'GET /api/conversations': [ANYONE, nothing],
  'POST /api/conversations': [[202, 202, 202, 202, 202], withBody(nothing, () => ({ content: content() }))],
  'POST /api/run': [OWNER_AND_ADMIN, withBody(conversation, ({ id }) => ({ thread_id: id, content: content() }))],
  'PATCH /api/conversations/{id}': [OWNER_AND_ADMIN, withBody(conversation, () => ({ title: 'Mine' }))],
  'PUT /api/conversations/{id}/turns/{turnId}/feedback': [OWNER_AND_ADMIN, rating],
  'DELETE /api/conversations/{id}/turns/{turnId}/feedback': [[204, 404, 404, 404, 204], turn],
  'GET /api/conversations/{id}/files/{fileId}': [OWNER_AND_ADMIN, file],
  'POST /api/conversations/{id}/calls/{callId}/result': [[202, 404, 404, 404, 202], waiting('ask')],
  'POST /api/conversations/{id}/fork': [OWNER_AND_ADMIN, withBody(conversation, () => ({}))],
  'POST /api/conversations/{id}/assign': [[403, 404, 200, 404, 200], withBody(conversation, () => ({ to: 'human' }))],
  'POST /api/conversations/{id}/replies': [[403, 404, 202, 404, 202], withBody(withPerson, () => ({ content: 'Hello.' }))],
  'POST /api/callbacks/{token}': [[202, 202, 202, 202, 202, 202], waiting('job')],

  'GET /api/gates': [[200, 404, 200, 404, 200], byQuery(gate)],
  'GET /api/gates/{id}': [[200, 404, 200, 404, 200], async (owner) => ({ id: (await gate(owner)).request_id })],
  'DELETE /api/conversations/{id}/always/{gateId}': [OWNER_AND_ADMIN, async (owner) => ({ ...(await conversation(owner)), gateId: randomUUID() })],
  'POST /api/chat/approval': [[403, 404, 202, 404, 202], withBody(gate, ({ request_id }) => ({ request_id, action: 'approve' }))],
  'POST /api/chat/gate/resolve': [[403, 404, 200, 404, 200], withBody(gate, ({ request_id }) => ({ request_id, resolution: 'approved' }))],

  'GET /api/conversations/{id}/state': [OWNER_AND_ADMIN, conversation],
  'GET /api/conversations/{id}/state/stream': [OWNER_AND_ADMIN, conversation],
  'GET /api/conversations/{id}/tool-executions': [OWNER_AND_ADMIN, conversation],
  'GET /api/messages/{id}/tool-executions': [OWNER_AND_ADMIN, message],
  'GET /api/messages/{id}/steps': [OWNER_AND_ADMIN, message],
  'GET /api/tool-executions': [ANYONE, nothing],
  'GET /api/tool-executions/{id}': [OWNER_AND_ADMIN, execution],
  'DELETE /api/conversations/{id}': [[204, 404, 404, 404, 204], conversation],

  'GET /api/conversations/{id}/log': [INTERNAL, conversation],
  'GET /api/conversations/{id}/model-steps/{stepId}/instructions': [[403, 403, 403, 403, 200], modelStep],
  'GET /api/conversations/{id}/turns/{turnId}/case': [INTERNAL, turn],
  'GET /api/conversations/{id}/events': [INTERNAL, conversation],
  'POST /api/conversations/{id}/events': [INTERNAL, withBody(conversation, () => ({ turn_id: 't', message: 'Hi', events: [{ type: 'done' }] }))],
  'DELETE /api/tool-executions/{id}': [INTERNAL, execution],
  'DELETE /api/conversations/{id}/tool-executions': [INTERNAL, conversation],
  'DELETE /api/messages/{id}/steps': [INTERNAL, message],

  'POST /api/missions': [[201, 201, 201, 201, 201], withBody(nothing, () => ({ name: 'Watch', goal: content() }))],
  'GET /api/missions': [ANYONE, nothing],
  'GET /api/missions/{id}': [OWNER_AND_ADMIN, mission],
  'PATCH /api/missions/{id}': [OWNER_ALONE, withBody(mission, () => ({ name: 'Guard' }))],
  'POST /api/missions/{id}/pause': [OWNER_AND_ADMIN, mission],
  'POST /api/missions/{id}/resume': [OWNER_ALONE, mission],
  'POST /api/missions/{id}/complete': [OWNER_ALONE, mission],
  'POST /api/missions/{id}/fire': [[202, 404, 404, 404, 404], mission],
};

async function statusOf(route, { query = '', body, ...params }, { token, headers }) {
  const [method, path] = route.split(' ');
  const response = await fetch(
    stack.gateway.url + path.replace(/{(\w+)}/g, (_, name) => params[name]) + query,
    {
      method,
      headers: {
        ...(token && { authorization: `Bearer ${token}` }),
        ...(body && { 'content-type': 'application/json' }),
        ...headers,
      },
      body: JSON.stringify(body),
    },
  );
  await response.body?.cancel();
  return response.status;
}

test('the table has every route of the OpenAPI document, and no other', async () => {
  const { paths } = await stack.ok('GET', '/openapi.json');
  const routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`),
  );
  expect(Object.keys(RIGHTS).sort()).toEqual(routes.sort());
});

test.each(Object.entries(RIGHTS))('%s', async (route, [statuses, prepare]) => {
  const callers = { ...CALLERS, nobody: () => ({}) };
  const answers = Object.entries(callers).map(async ([name, callerWith]) => {
    const sub = randomUUID();
    const request = await prepare(CALLERS.owner(sub));
    return [name, await statusOf(route, request, await callerWith(sub))];
  });
  const expected = [statuses[0], ...statuses, 401];
  expect(await Promise.all(answers)).toEqual(
    Object.keys(callers).map((name, index) => [name, expected[index]]),
  );
});

test("no list has anything of a namesake's, or of a customer's for their approver", async () => {
  const sub = randomUUID();
  const owner = CALLERS.owner(sub);
  const { thread } = await finished(owner);
  const { id: missionId } = await mission(owner);
  const lists = {
    '/api/chat/threads': thread,
    '/api/conversations': thread,
    '/api/conversations?q=done': thread,
    [`/api/ai-sdk/chat/${thread}/messages`]: 'Done.',
    '/api/tool-executions': thread,
    '/api/missions': missionId,
    '/api/stats': 'lookup',
    '/api/stats?tenant=acme': 'lookup',
  };
  for (const [path, mark] of Object.entries(lists)) {
    const has = async (name) =>
      JSON.stringify(await stack.as(await CALLERS[name](sub)).ok('GET', path)).includes(mark);
    const seen = await Promise.all(['owner', "another tenant's user", 'approver', 'plain token'].map(has));
    expect([path, ...seen]).toEqual([path, true, false, false, false]);
  }
});
