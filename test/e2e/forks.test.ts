import { randomUUID } from 'node:crypto';
import { omit } from 'es-toolkit/object';
import { LOG_START } from '@threadlog/log';
import { eraseAbandonedForks, whileForking } from '@threadlog/log-nats';
import { subscribe } from '../../libs/sdk/src';
import { attachment } from '../support/files';
import { json } from '../support/operations';
import { clientOf, isDone, openStream } from '../support/sse';
import { TOKEN, useStack } from '../support/stack';
import { latch, until } from '../support/until';
import { V1Storage } from '../support/v1-database';
import { call } from '../support/world';

const price = { input: 1000, output: 2000 };
const stack = useStack({
  config: {
    tools: { lookup: {}, refund: { approval: true }, render: { wait: 'callback', background: true } },
    agents: {
      default: { members: ['clerk'], handoffs: ['billing', 'human'], price },
      clerk: { price },
      lead: { members: ['greedy'], maxToolCalls: 1, price },
      greedy: { maxToolCalls: 0, price },
      billing: { handoffs: ['human'], price },
    },
  },
  env: { THREADLOG_USER_BYTES_PER_HOUR: String(1024 * 1024) },
});

const tryFork = (thread, before, as = stack, options) =>
  as.http('POST', `/api/conversations/${thread}/fork`, { before }, options);
const fork = async (thread, before, as = stack) =>
  (await as.ok('POST', `/api/conversations/${thread}/fork`, { before })).thread_id;
const inputsOf = async (thread) => (await stack.settled(thread)).map(({ user_input }) => user_input);
const shownTo = ({ prompt }) => stack.world.requestsFor(prompt)[0].messages.slice(0, -1);
const said = ({ user_input, response, state, tool_calls }) => ({ user_input, response, state, tool_calls });

/** A turn with a member, a large result and a gate that is answered with "always". */
async function playBusyTurn(as = stack, options) {
  stack.world.handlers.lookup = () => 'long '.repeat(20_000);
  const task = stack.world.script([[call('lookup')], 'Found.']);
  const steps = [[call('clerk', { task })], [call('refund', { amount: 80 })], 'Refunded.'];
  const sent = await as.send(steps, {
    attachments: [attachment('a.txt', 'text/plain', 'receipt')],
    ...options,
  });
  const [gate] = await as.openGates(sent.thread);
  await as.resolve(gate, 'approved', { always: true });
  await as.settled(sent.thread);
  return sent;
}

test('a fork has the turns before the named one, and its model is shown what the original was', async () => {
  const ada = stack.as(await stack.user(`ada-${randomUUID()}`));
  const { thread } = await playBusyTurn(ada);
  await ada.play([(_request, response) => void response.writeHead(400).end('{}')], { thread });
  const third = await ada.play(['Third.'], { thread });
  await ada.play(['Fourth.'], { thread });
  const [original, runs] = [await stack.events(thread), stack.world.toolRuns.length];

  const { thread_id: copy } = await clientOf(stack, ada.token).fork(thread, { before: third.turnId });

  const [copied, turns] = [await ada.settled(copy), await ada.settled(thread)];
  expect(copied.map(said)).toEqual(turns.slice(0, 2).map(said));
  expect(copied.map(({ state }) => state)).toEqual(['Completed', 'Failed']);
  expect(copied[0].started_at).toBe(turns[0].started_at);
  expect((await ada.ok('GET', '/api/conversations')).items.map(({ id }) => id)).toEqual([copy, thread]);
  expect(shownTo(await ada.play(['Another third.'], { thread: copy }))).toEqual(shownTo(third));
  expect(stack.world.toolRuns).toHaveLength(runs);
  expect(await stack.events(thread)).toEqual(original);
});

test('a fork adds no cost, step or call to any figure, and keeps no "always" and no rating', async () => {
  const user = `bob-${randomUUID()}`;
  const bob = stack.as(await stack.user(user));
  const { thread, turnId } = await playBusyTurn(bob);
  await bob.ok('PUT', `/api/conversations/${thread}/turns/${turnId}/feedback`, { score: -1 });
  const figures = async () => ({
    stats: omit(await bob.ok('GET', '/api/stats'), ['since']),
    executions: await bob.ok('GET', '/api/tool-executions'),
  });
  await bob.history(thread);
  const before = await figures();
  expect(Number(before.stats.users[0].cost_usd)).toBeGreaterThan(0);

  const [copy, erased] = [await fork(thread, undefined, bob), await fork(thread, undefined, bob)];
  await bob.ok('DELETE', `/api/conversations/${erased}`);

  expect(await figures()).toEqual(before);
  const state = await bob.ok('GET', `/api/conversations/${copy}/state`);
  expect([state.cost_usd, state.always_allowed, state.turns[0].feedback]).toEqual(['0', [], undefined]);
  const { items } = await bob.ok('GET', `/api/conversations/${copy}/tool-executions`);
  expect(items.map(({ copied }) => copied)).toEqual([true, true, true]);
  await bob.send([[call('refund')], 'Again.'], { thread: copy });
  expect(await bob.openGates(copy)).toMatchObject([{ tool_name: 'refund' }]);
});

test('a step that was paid for and failed is counted once, also after a fork and an erasure', async () => {
  const user = stack.as(await stack.user('failing'));
  const task = stack.world.script([[call('lookup')]]);
  const { thread } = await user.play([[call('greedy', { task })], [call('lookup')]], { agent: 'lead' });
  const figures = async () => (await stack.ok('GET', '/api/stats?user=failing')).users;
  expect((await user.ok('GET', `/api/conversations/${thread}/state`)).turns).toMatchObject([
    { reason: 'max_tool_calls', cost_usd: '0.06' },
  ]);
  expect(await figures()).toMatchObject([{ cost_usd: '0.06', steps: 3 }]);

  const copy = await fork(thread, undefined, user);
  expect(await user.ok('GET', `/api/conversations/${copy}/state`)).toMatchObject({ cost_usd: '0' });
  for (const id of [thread, copy]) await stack.ok('DELETE', `/api/conversations/${id}`);
  await user.play(['The tables are past it.']);
  expect(await figures()).toMatchObject([{ cost_usd: '0.08', steps: 4 }]);
});

test('subscribers can tell copies from new work, which share no id with the original, and pages hear none', async () => {
  const { thread } = await playBusyTurn();
  const heard = [];
  const { natsUrl, namespace } = stack.storage.settings;
  const subscription = await subscribe({ name: 'forks', from: 'now', natsUrl, namespace }, (event) =>
    heard.push(event),
  );
  const page = await openStream(stack.gateway, '/api/chat/events');

  const copy = await fork(thread);
  await stack.play(['New.'], { thread: copy });

  await until(() => heard.filter(({ type }) => type === 'ThreadCompleted').length === 2);
  await subscription.close();
  const end = heard.findIndex(({ type }) => type === 'ConversationForked');
  expect(heard[end].data).toEqual({ forked_from: thread, forked_by: 'admin' });
  expect(heard.map(({ source }) => source === '/threadlog/fork')).toEqual(heard.map((_, at) => at < end));
  const idsIn = (events) =>
    events.flatMap(({ id, turnid, data }) => [id, turnid, data.execution_id, data.gate_id, data.step_id]);
  const originals = new Set(idsIn(await stack.events(thread)));
  expect(idsIn(heard).filter((id) => id && originals.has(id))).toEqual([]);
  const frames = (await page.upTo(isDone)).map(({ data }) => data);
  page.close();
  expect(frames.filter(({ type }) => /response|gate|tool/.test(type))).toMatchObject([{ content: 'New.' }]);
});

test.each(['original', 'copy'])('with the %s erased, the other has its files and outputs', async (which) => {
  const { thread: original } = await playBusyTurn();
  const both = { original, copy: await fork(original) };
  const kept = which === 'copy' ? both.original : both.copy;

  await stack.ok('DELETE', `/api/conversations/${both[which]}`);

  const [{ files }] = await stack.settled(kept);
  expect(await (await clientOf(stack).file(kept, files[0].id)).text()).toBe('receipt');
  const { items } = await stack.ok('GET', `/api/conversations/${kept}/tool-executions`);
  expect((await stack.ok('GET', `/api/tool-executions/${items[0].id}`)).output_result).toHaveLength(100_000);
  expect(JSON.stringify(shownTo(await stack.play(['Still here.'], { thread: kept })))).toContain('receipt');
});

test('before an edit, the copy lacks what the edit replaced; after it, that stays superseded', async () => {
  const { thread, prompt: first } = await stack.play(['One.']);
  const wrong = await stack.play(['Two.'], { thread });
  const edit = await stack.play(['Better.'], { thread, replaces: wrong.turnId });
  const last = await stack.play(['Three.'], { thread });

  expect(await inputsOf(await fork(thread, edit.turn.user_message_id))).toEqual([first]);
  const copy = await fork(thread, last.turnId);
  expect(shownTo(await stack.play(['Four.'], { thread: copy }))).toEqual(shownTo(last));
});

test('a steer goes with the turn that it joined, and a turn that is open is never copied', async () => {
  const hold = latch();
  const running = await stack.send([{ text: 'Working', hold }]);
  const { thread } = running;
  await until(() => stack.world.requestsFor(running.prompt).length > 0);
  const queued = await stack.send(['Later.'], { thread });
  const steer = await stack.send(['Steered.'], { thread, mode: 'steer' });

  expect((await tryFork(thread, queued.turnId)).status).toBe(409);
  expect(await inputsOf(await fork(thread))).toEqual([]);
  hold.open();
  await stack.settled(thread);

  expect(await inputsOf(await fork(thread, queued.turnId))).toEqual([`${running.prompt}\n\n${steer.prompt}`]);
  expect(await inputsOf(await fork(thread, steer.turnId))).toEqual([]);
});

test("a fork stays with the agent that it was handed to, and waits for no person and no job of the original's", async () => {
  const { thread } = await stack.play([
    [call('render'), call('transfer_to_billing')],
    [call('transfer_to_human')],
  ]);

  const copy = await fork(thread);
  await stack.callBack(stack.world.runsIn(thread)[0], { output: 'Rendered.' });

  const { conversation } = await stack.ok('GET', `/api/conversations/${copy}/state`);
  expect(conversation.assigned_to).toBe('billing');
  expect((await stack.play(['Billing here.'], { thread: copy })).turn.response).toBe('Billing here.');
  expect((await stack.events(copy, 'ThreadStarted')).at(-1).data.agent).toBe('billing');
  expect(JSON.stringify(await stack.events(copy))).not.toMatch(/job_expires_at|callback_sha256|Rendered/);
});

test('a copied turn is no case of its own, until it is rated in its fork', async () => {
  const fay = stack.as(await stack.user('fay'));
  const { thread } = await fay.play(['Hello.']);
  const copy = await fork(thread);
  const exported = async () =>
    (await json(stack, ['cases', 'export', '--user', 'fay'])).map(({ ctx }) => ctx.conversationId);
  expect(await exported()).toEqual([thread]);

  const [{ user_message_id }] = await fay.settled(copy);
  await fay.ok('PUT', `/api/conversations/${copy}/turns/${user_message_id}/feedback`, { score: -1 });

  expect(await exported()).toEqual([thread, copy]);
});

test('rows from v1 are copied in their order, also those of one time, and a fork of a fork is the same', async () => {
  const v1 = await V1Storage.create();
  const rows = ['a', 'b', 'c', 'd', 'e'].flatMap((text) => [
    ['user', text, 1],
    ['assistant', text.toUpperCase(), 1],
  ]);
  const thread = await v1.add(rows);
  await json(stack, ['import', '--from-v1', v1.url]).finally(() => v1.destroy());
  const turns = await stack.settled(thread);

  const { thread_id } = await json(stack, ['fork', thread, '--before', turns[4].user_message_id]);

  expect((await stack.settled(await fork(thread_id))).map(said)).toEqual(turns.slice(0, 4).map(said));
  await json(stack, ['verify']);
});

test("only who may see a conversation can fork it, the copy is its owner's, and a deleted one stays deleted", async () => {
  const customer = stack.actingFor('cleo', { tenant: 'acme' });
  const { thread, turnId } = await customer.play(['Hello.']);

  expect((await tryFork(thread, turnId, stack.actingFor('cleo', { tenant: 'globex' }))).status).toBe(404);
  expect((await tryFork(thread, randomUUID())).body).toBe('before names no turn of this conversation.');
  expect((await tryFork(thread, 'the second')).status).toBe(400);
  expect(await customer.settled(await fork(thread))).toHaveLength(1);

  await customer.ok('DELETE', `/api/conversations/${thread}`);
  expect((await tryFork(thread, undefined, customer)).status).toBe(404);
  expect((await customer.http('GET', `/api/conversations/${await fork(thread)}/state`)).status).toBe(404);
});

test("a repeat with its key gives the same fork, and copies count against a person's bytes", async () => {
  const dan = stack.as(await stack.user('dan'));
  const { thread } = await dan.play(['Read.'], { prompt: 'word '.repeat(80_000) });
  const keyed = () => tryFork(thread, undefined, dan, { headers: { 'idempotency-key': 'once' } });

  const [first, second] = await Promise.all([keyed(), keyed()]);

  expect([first.status, second.body]).toEqual([200, first.body]);
  expect((await tryFork(thread, undefined, dan)).status).toBe(429);
  expect((await dan.ok('GET', '/api/conversations')).items).toHaveLength(2);
});

test('a fork that was cut short at a gate is seen by nobody, runs nothing, and is then erased', async () => {
  const eve = stack.as(await stack.user('eve'));
  const whole = await stack.events(await fork((await playBusyTurn(eve)).thread));
  const cut = randomUUID();
  const gate = whole.findIndex(({ type }) => type === 'GatePaused');
  const gate_id = randomUUID();
  const dyingGateway = async () => {
    let after = { version: 0, cursor: LOG_START };
    for (const { type, turnid, data } of whole.slice(0, gate + 1)) {
      const draft = { type, turnid, data: type === 'GatePaused' ? { ...data, gate_id } : data };
      const request = { conversationId: cut, userId: 'eve', source: 'fork', after, draft };
      after = { version: after.version + 1, cursor: (await stack.log.append(request)).cursor };
    }
    throw new Error('died');
  };
  await expect(whileForking(stack.log, cut, dyingGateway)).rejects.toThrow('died');
  await eve.play(['The tables are past it.']);

  expect((await eve.ok('GET', '/api/conversations')).items.map(({ id }) => id)).not.toContain(cut);
  expect((await stack.ok('GET', '/api/gates')).items.map(({ thread_id }) => thread_id)).not.toContain(cut);
  for (const token of [eve.token, TOKEN]) {
    const message = { thread_id: cut, content: 'Hello?' };
    expect((await stack.http('POST', '/api/chat/send', message, { token })).status).toBe(404);
  }
  const firstLook = await eraseAbandonedForks(stack.log, new Map());
  expect(await stack.events(cut)).toHaveLength(gate + 1);
  await eraseAbandonedForks(stack.log, firstLook);
  expect((await stack.events(cut)).map(({ type }) => type)).toEqual(['ConversationErased']);
  expect(await stack.log.state.usedKeys('forking.*')).toEqual([]);
});
