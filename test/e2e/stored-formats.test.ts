import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { NatsLog } from '@threadlog/log-nats';
import { deriveId } from '@threadlog/events';
import { ROOT } from '../support/cli';
import { json, startOwnNats } from '../support/operations';
import { withStack } from '../support/stack';
import { openPool } from '../support/storage';
import { until } from '../support/until';
import { call } from '../support/world';

const FIXTURES = join(ROOT, 'test/fixtures');
const versions = readdirSync(FIXTURES).filter((name) => /^\d+\.\d+\.\d+$/.test(name));
let nats;
beforeAll(async () => (nats = await startOwnNats()));
afterAll(() => nats.stop());

async function expectCustomers(stack, { headers, hidden, mission, prompt, gate, statsPath, users }) {
  const ada = stack.as({ headers });
  expect((await ada.http('GET', `/api/chat/history?thread_id=${hidden}`)).status).toBe(404);
  expect((await stack.history(hidden)).turns).toHaveLength(1);
  expect((await ada.ok('GET', '/api/missions')).items).toMatchObject([mission]);
  expect((await stack.ok('GET', statsPath)).users).toMatchObject(users);

  stack.world.script([undefined, 'Refunded.'], prompt);
  expect((await ada.resolve(gate, 'approved')).status).toBe(403);
  expect((await stack.resolve(gate, 'approved')).status).toBe(200);
  await ada.settled(gate.thread_id);
  expect(stack.world.runsIn(gate.thread_id)).toMatchObject([
    { userId: 'ada', tenant: 'acme', roles: ['buyer'], context: { plan: 'gold' } },
  ]);
}

async function expectChat(stack, { thread, prompt, photo, callId, callbackToken, history }) {
  expect(await stack.history(thread)).toMatchObject(history);
  expect((await stack.ok('GET', '/api/conversations?q=zx-4471')).items).toMatchObject([
    { id: thread, title: 'Parcel ZX-4471' },
  ]);
  stack.world.script([undefined, 'Found 5.'], prompt);
  expect((await stack.answer(thread, callId, { output: 'Red' })).status).toBe(202);
  expect((await stack.callBack({ callbackToken }, { output: 'Built' })).status).toBe(202);
  expect((await stack.settled(thread)).map(({ response }) => response)).toEqual([
    'Found 500.',
    'Found 5.',
    null,
  ]);
  const request = JSON.stringify(stack.world.requestsFor(prompt));
  expect([request.includes(photo.data), request.includes('Order 500')]).toEqual([true, false]);
}

async function expectDecisions(stack, { thread, state }) {
  expect((await stack.ok('GET', `/api/conversations/${thread}/state`)).turns).toMatchObject(state.turns);
  // The "always" that was given for this tool has been withdrawn.
  await stack.send([[call('pay')]], { thread });
  expect(await stack.openGates(thread)).toMatchObject([{ tool_name: 'pay' }]);
}

test.each(versions)(
  'a log and a database written by %s open, verify, and go on from an open gate',
  (version) => {
    const read = (file) => readFileSync(join(FIXTURES, version, file), 'utf8');
    const { namespace } = JSON.parse(read('backup/manifest.json'));
    const {
      thread,
      erased,
      prompt,
      gate,
      history,
      missions = [],
      customers,
      chat,
      decisions,
    } = JSON.parse(read('expected.json'));
    const config = { tools: { pay: { approval: true }, refund: { approvers: ['supervisor'] } } };

    return withStack(
      { config, services: [], servers: nats.servers, env: { THREADLOG_NAMESPACE: namespace } },
      async (stack) => {
        // The dump changes its session's search path.
        const pool = openPool(stack.storage.databaseUrl);
        await pool.query(read('database.sql')).finally(() => pool.end());
        await json(stack, ['restore', join(FIXTURES, version, 'backup')]);
        await Promise.all(['engine', 'projector', 'gateway'].map((name) => stack.run(name)));
        await until(() => stack.projector.isReady());

        expect(await stack.history(thread)).toMatchObject(history);
        expect((await stack.http('GET', `/api/chat/history?thread_id=${erased}`)).status).toBe(404);
        expect((await stack.ok('GET', '/api/missions')).items).toMatchObject(missions);
        expect(await json(stack, ['verify'])).toMatchObject({ ok: true });
        expect((await stack.ok('GET', '/api/conversations?q=report+ORDER')).items).toMatchObject([
          { id: thread },
        ]);
        const [{ output_ref }] = await stack.sql(
          "SELECT output_ref FROM tool_executions WHERE tool_name = 'report'",
        );
        const log = await NatsLog.open({ ...stack.storage.settings, namespace });
        expect(await log.bodies.get(output_ref).finally(() => log.close())).toBe(
          'A line of a large report.\n'.repeat(8000),
        );

        stack.world.script([undefined, 'Paid.'], prompt);
        expect((await stack.resolve(gate, 'approved')).status).toBe(409);
        expect((await json(stack, ['held', 'release', '--all'])).released).toContain(thread);
        expect((await stack.resolve(gate, 'approved')).status).toBe(200);
        expect((await stack.settled(thread)).at(-1).response).toBe('Paid.');
        // The key that its own release would have given the call.
        const idempotencyKey = deriveId(thread, 'effect', gate.call_id);
        expect(stack.world.runsIn(thread)).toMatchObject([
          { name: 'pay', args: { order: 7 }, idempotencyKey },
        ]);
        if (customers) await expectCustomers(stack, customers);
        if (chat) await expectChat(stack, chat);
        if (decisions) await expectDecisions(stack, decisions);
      },
    );
  },
  180_000,
);
