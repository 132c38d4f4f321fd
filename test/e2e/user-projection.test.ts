import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { positionOf, START } from '@threadlog/log';
import { eraseConversation } from '@threadlog/log-nats';
import { loadProjection } from '../../apps/history-projector/src/load-projection';
import { ROOT } from '../support/cli';
import { json } from '../support/operations';
import { useStack } from '../support/stack';
import { until } from '../support/until';

const stack = useStack({ services: [] });
const EXAMPLE = join(ROOT, 'examples/cost-per-user/cost-per-user.mjs');

async function record(userId, drafts) {
  const conversationId = randomUUID();
  let after = START;
  for (const draft of drafts) {
    after = positionOf(await stack.log.append({ conversationId, userId, after, draft, source: 'recorder' }));
  }
  return conversationId;
}

const message = (content) => ({ type: 'MessageReceived', data: { content, external: true } });
const step = (cost_usd) => ({
  type: 'StepCompleted',
  data: {
    ...{
      step_id: randomUUID(),
      execution_id: randomUUID(),
      agent: 'a',
      iteration: 1,
      provider: 'p',
      model: 'm',
    },
    ...{ text: '', reasoning: [], calls: [], cost_usd },
    usage: { input_tokens: 10, output_tokens: 5, cache_read_tokens: 0, cache_write_tokens: 0 },
  },
});

function writeModule(source) {
  const file = join(stack.dir, `${randomUUID()}.mjs`);
  writeFileSync(file, `export default ${source}`);
  return file;
}

test('the cost-per-user example counts each step once across a kill, follows erasure, and rebuilds', async () => {
  const costsBecome = (expected) =>
    until(async () => {
      const rows = await stack.sql('SELECT * FROM cost_per_user ORDER BY user_id');
      expect(rows.map((row) => Object.values(row).join(' '))).toEqual(expected);
      return true;
    });
  await record('ann', [step('0.1'), step('0.2')]);
  const erased = await record('bob', [step('1')]);
  const first = stack.spawn(['project', EXAMPLE]);
  await costsBecome(['ann 30 0.3', 'bob 15 1']);
  await first.kill();
  await record('bob', [step('0.5'), step(null)]);
  const second = stack.spawn(['project', EXAMPLE]);
  await costsBecome(['ann 30 0.3', 'bob 45 1.5']);
  await eraseConversation(stack.log, erased, 'cli');
  await costsBecome(['ann 30 0.3', 'bob 30 0.5']);

  await stack.sql("UPDATE conversation_costs SET cost_usd = 9 WHERE user_id = 'ann'");
  const [verified, status] = await Promise.all([
    json(stack, ['verify', '--projection', EXAMPLE], { code: 1 }),
    json(stack, ['status']),
  ]);
  expect(verified.differences).toMatchObject([
    { table: 'conversation_costs', kind: 'changed', columns: ['cost_usd'] },
  ]);
  expect(status.projections).toMatchObject([{ name: 'cost-per-user', active: 1, lag: 0 }]);
  await json(stack, ['rebuild', '--projection', EXAMPLE]);
  await record('ann', [step('1')]);
  await costsBecome(['ann 45 1.3', 'bob 30 0.5']);
  await second.kill();
}, 180_000);

test('a handler that throws stops its projection at that event, visibly, and nothing is skipped', async () => {
  const file = writeModule(`{
    name: 'texts',
    tables: { texts: 'content text PRIMARY KEY CONSTRAINT short CHECK (length(content) < 9)' },
    on: { MessageReceived: ({ data }, sql) => sql.query('INSERT INTO texts VALUES ($1)', [data.content]) },
  }`);
  await record('ann', [message('a\0b'), message('a long secret')]);
  const projector = await stack.spawn(['project', file]).listening();

  await until(() => /failed at event \d+, a MessageReceived: SQLSTATE 23514, short/.test(projector.stderr));
  expect(await projector.isReady()).toBe(false);
  expect(projector.stderr).not.toContain('secret');

  await stack.sql('ALTER TABLE texts DROP CONSTRAINT short');
  await until(() => projector.isReady());
  expect(await stack.sql('SELECT content FROM texts ORDER BY length(content)')).toEqual([
    { content: 'a\uFFFDb' },
    { content: 'a long secret' },
  ]);
  await projector.kill();
});

test('a table that the projection did not create is left alone', async () => {
  await stack.sql('CREATE TABLE orders (id int PRIMARY KEY); INSERT INTO orders VALUES (1)');
  const file = writeModule("{ name: 'orders', tables: { orders: 'id int PRIMARY KEY' }, on: {} }");

  expect(await stack.cli(['rebuild', '--projection', file])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('did not create it'),
  });
  expect(await stack.sql('TABLE orders')).toEqual([{ id: 1 }]);
});

test.each([
  ["{ name: 'history', tables: { a: '' }, on: {} }", "name: that name is Threadlog's own"],
  ["{ name: 'a', tables: { turns: '' }, on: {} }", "tables.turns: that name is Threadlog's own"],
  ["{ name: 'a', tables: { a: '' }, on: { StepDone() {} } }", 'StepDone'],
])('the definition %s is refused', async (source, cause) => {
  const file = writeModule(source).replace(/mjs$/, 'cjs');
  writeFileSync(file, `module.exports = ${source}`);
  await expect(loadProjection(file)).rejects.toThrow(cause);
});
