import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { json } from '../support/operations';
import { withPgBouncer } from '../support/pgbouncer';
import { useStack, withStack } from '../support/stack';
import { openPool } from '../support/storage';
import { until } from '../support/until';
import { V1Storage } from '../support/v1-database';
import { call } from '../support/world';

const config = { tools: { refund: {} } };
const TEXT = 'Żółw \\n 🐢';

function writeProjection(stack, statement) {
  const on = `MessageReceived: (_event, sql) => sql.query(${JSON.stringify(statement)})`;
  const source = `export default { name: 'notes', tables: { notes: 'note text PRIMARY KEY' }, on: { ${on} } }`;
  writeFileSync(join(stack.dir, 'notes.mjs'), source);
}

async function expectAllToWork(stack) {
  await Promise.all(['engine', 'projector', 'gateway'].map((name) => stack.run(name)));
  const { thread, turn } = await stack.play([[call('refund')], TEXT]);
  const { time } = await stack.eventOf(thread, 'ThreadStarted');
  expect(turn).toMatchObject({ response: TEXT, tool_calls: [{ name: 'refund' }] });
  expect(new Date(turn.started_at).getTime() / 1000).toBeCloseTo(Date.parse(time) / 1000, 1);
  expect(await json(stack, ['status'])).toMatchObject({ projector: { active: 1 }, quarantined: [] });
  await stack.sql('DELETE FROM tool_executions');
  expect(await json(stack, ['rebuild'])).toMatchObject({ tables: { tool_executions: { missing: 1 } } });
  expect(await json(stack, ['verify'])).toMatchObject({ ok: true });
}

describe('what is refused at start', () => {
  const stack = useStack({ services: [] });
  beforeAll(() => writeProjection(stack, 'SELECT'));

  /** A service that starts gives its first log lines, so that the test fails without waiting for it to end. */
  async function expectRefusal(DATABASE_URL, commands, remedy) {
    for (const args of commands) {
      const command = stack.spawn(args, { DATABASE_URL });
      await Promise.race([command.exited, command.listening().catch(() => {})]);
      const { code, stderr } = await command.kill();
      expect({ args, code, stderr }).toEqual({ args, code: 1, stderr: expect.stringMatching(remedy) });
    }
  }
  const ALL = [['projector'], ['gateway'], ['project', 'notes.mjs'], ['rebuild'], ['verify'], ['status']];

  test.each([
    ['LATIN1', ALL],
    ['SQL_ASCII', [['projector']]],
    ['WIN1252', [['gateway']]],
  ])('a database in %s', async (encoding, commands) => {
    const name = `${stack.storage.namespace}_${encoding.toLowerCase()}`;
    await stack.sql(`CREATE DATABASE ${name} ENCODING '${encoding}' LOCALE 'C' TEMPLATE template0`);
    try {
      const url = Object.assign(new URL(stack.env.DATABASE_URL), { pathname: name }).href;
      await expectRefusal(url, commands, new RegExp(`${encoding}.*CREATE DATABASE.*UTF8`));
    } finally {
      await stack.sql(`DROP DATABASE ${name} WITH (FORCE)`);
    }
  });

  test.each([
    [['pool_mode = transaction'], ALL],
    [['pool_mode = statement'], [['projector']]],
    [['pool_mode = transaction', 'default_pool_size = 1'], [['projector']]],
    [
      ['pool_mode = transaction', 'server_round_robin = 1'],
      [['projector'], ['gateway']],
    ],
    [['pool_mode = transaction', 'server_reset_query_always = 1'], [['projector']]],
  ])('PgBouncer with %j, which is left as it was for its other clients', (settings, commands) =>
    withPgBouncer(stack.env.DATABASE_URL, settings, async (url) => {
      const others = openPool(url);
      try {
        await Promise.all([1, 2, 3].map(() => others.query('SELECT pg_sleep(0.05)')));
        await expectRefusal(url, commands, /pooler in transaction or statement mode.*session mode/);
        const changed = "SELECT name FROM pg_settings WHERE source = 'session' AND name LIKE '%timeout'";
        expect((await others.query(changed)).rows).toEqual([]);
      } finally {
        await others.end();
      }
    }),
  );
});

test('PgBouncer in session mode runs the services and commands', () =>
  withStack({ config, services: [] }, (stack) =>
    withPgBouncer(stack.env.DATABASE_URL, ['pool_mode = session'], (url) => {
      stack.env.DATABASE_URL = url;
      return expectAllToWork(stack);
    }),
  ));

describe("a database's or role's own settings", () => {
  /** They are for a role of the test's own, so that the test's queries do not get them. */
  async function asRoleWith(storage, settings, work) {
    const role = storage.namespace;
    await storage.sql(`CREATE ROLE ${role} LOGIN SUPERUSER PASSWORD '${role}'`);
    for (const [name, value] of Object.entries(settings))
      await storage.sql(`ALTER ROLE ${role} IN DATABASE ${storage.namespace} SET ${name} = '${value}'`);
    try {
      await work(Object.assign(new URL(storage.databaseUrl), { username: role, password: role }).href);
    } finally {
      await storage.sql(`REASSIGN OWNED BY ${role} TO CURRENT_USER; DROP ROLE ${role}`);
    }
  }

  const withSettings = (settings, work) =>
    withStack({ config, services: [] }, (stack) =>
      asRoleWith(stack.storage, settings, async (url) => {
        stack.env.DATABASE_URL = url;
        await work(stack).finally(() => Promise.all(stack.processes.map((process) => process.kill())));
      }),
    );

  const FORMATS = {
    DateStyle: 'SQL, DMY',
    TimeZone: 'Asia/Kathmandu',
    IntervalStyle: 'sql_standard',
    client_encoding: 'LATIN1',
    extra_float_digits: '-15',
    bytea_output: 'escape',
    standard_conforming_strings: 'off',
    array_nulls: 'off',
  };
  const LIMITS = {
    statement_timeout: '20ms',
    lock_timeout: '1ms',
    idle_in_transaction_session_timeout: '1ms',
    default_transaction_isolation: 'serializable',
  };

  test('of formats break nothing', () => withSettings(FORMATS, expectAllToWork));

  test('of limits break nothing, even while a table is locked for longer than they allow', () =>
    withSettings(LIMITS, async (stack) => {
      await expectAllToWork(stack);
      const holder = await stack.storage.pool.connect();
      await holder.query('BEGIN; LOCK tool_executions');
      const commands = [stack.cli(['rebuild']), stack.cli(['verify'])];
      const waitingLong = `SELECT FROM pg_stat_activity WHERE datname = current_database()
        AND wait_event_type = 'Lock' AND query_start < now() - interval '0.2 s' AND application_name LIKE $1`;
      let read;
      try {
        await until(async () => (await stack.sql(waitingLong, ['threadlog %'])).length >= 2);
        read = stack.http('GET', '/api/tool-executions');
        await until(async () => (await stack.sql(waitingLong, ['threadlog'])).length > 0);
      } finally {
        holder.release(true);
      }
      expect(await Promise.all([read, ...commands])).toMatchObject([
        { status: 200 },
        { code: 0 },
        { code: 0 },
      ]);
    }));

  test("do not reach a user's projection or its replay, except the time zone and the order of a date", () =>
    withSettings({ ...FORMATS, ...LIMITS, idle_session_timeout: '1h' }, async (stack) => {
      writeProjection(
        stack,
        `INSERT INTO notes SELECT concat_ws(' | ', '01/02/2026 00:00Z'::timestamptz, interval '1 day 2 hours',
           1 / 3::float8, 'é'::bytea, length('\\n'), current_setting('lock_timeout'),
           current_setting('idle_session_timeout') = '1h', current_setting('default_transaction_isolation'))
         FROM pg_sleep(0.05)`,
      );
      await Promise.all([stack.run('engine'), stack.spawn(['project', 'notes.mjs']).listening()]);
      await Promise.all([stack.run('projector'), stack.run('gateway')]);
      await stack.send(['Done.']);
      const { note } = await until(async () => (await stack.sql('TABLE notes'))[0]);
      expect(note).toBe(
        '2026-02-01 05:45:00+05:45 | 1 day 02:00:00 | 0.3333333333333333 | \\xc3a9 | 2 | 0 | f | read committed',
      );
      expect(await json(stack, ['verify', '--projection', 'notes.mjs'])).toMatchObject({ ok: true });
    }));

  test('do not break an import from v1', async () => {
    const v1 = await V1Storage.create();
    try {
      await v1.add([['user', TEXT, 1]]);
      await withStack({ services: [] }, (stack) =>
        asRoleWith(v1.storage, { ...FORMATS, ...LIMITS }, async (url) => {
          const { conversations } = await json(stack, ['import', '--from-v1', url]);
          expect((await stack.eventOf(conversations[0], 'V1RowImported')).data.content).toBe(TEXT);
        }),
      );
    } finally {
      await v1.destroy();
    }
  });
});
