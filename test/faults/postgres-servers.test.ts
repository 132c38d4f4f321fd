import {
  appendFileSync,
  chownSync,
  copyFileSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { join } from 'node:path';
import { startPostgres } from '../support/own-servers';
import { connectDatabase } from '@threadlog/projection';
import { certificate } from '../support/certificates';
import { Link } from '../support/link';
import { json } from '../support/operations';
import { scratchDir, withStack } from '../support/stack';
import { sharedServers } from '../support/storage';
import { until } from '../support/until';

describe('sslmode', () => {
  const dir = scratchDir();
  const ca = certificate(dir, 'ca');
  const stranger = certificate(dir, 'stranger');
  let postgres;
  beforeAll(async () => {
    postgres = await startPostgres({ dataDir: join(dir, 'postgres') });
    await postgres.stop();
    const data = join(dir, 'postgres/cluster/data');
    const { cert, key } = certificate(dir, 'server', { issuer: ca, host: 'DNS:db.example.com' });
    for (const [from, name] of [
      [cert, 'server.crt'],
      [key, 'server.key'],
    ]) {
      copyFileSync(from, join(data, name));
      chownSync(join(data, name), statSync(data).uid, statSync(data).gid);
    }
    appendFileSync(join(data, 'postgresql.conf'), 'ssl = on\n');
    const rules = join(data, 'pg_hba.conf');
    writeFileSync(rules, readFileSync(rules, 'utf8').replace(/^host /gm, 'hostssl '));
    await postgres.start();
  });
  afterAll(async () => {
    await postgres.stop();
    rmSync(dir, { recursive: true, force: true });
  });

  async function outcome(url) {
    try {
      const sql = await connectDatabase(url, 'test');
      const { rows } = await sql
        .query('SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()')
        .finally(() => sql.end());
      return rows[0].ssl ? 'encrypted' : 'plain';
    } catch (error) {
      return error.message;
    }
  }

  test.each([
    ['', /^encrypted/],
    ['ssl=true', /certificate/],
    ['sslmode=require', /^encrypted/],
    ['sslmode=prefer', /^encrypted/],
    ['sslmode=allow', /^encrypted/],
    ['sslmode=no-verify', /^encrypted/],
    ['sslmode=require&uselibpqcompat=true', /^encrypted/],
    [`sslmode=require&sslrootcert=${encodeURIComponent(ca.cert)}`, /^encrypted/],
    [`sslmode=verify-ca&sslrootcert=${ca.cert}`, /^encrypted/],
    [`sslmode=require&sslrootcert=${stranger.cert}`, /certificate/],
    [`sslmode=verify-full&sslrootcert=${ca.cert}`, /altnames/],
    ['sslmode=verify-full', /certificate/],
    ['sslrootcert=system', /certificate/],
    ['sslmode=verify-ca&sslrootcert=missing.pem', /Cannot read missing.pem.*sslrootcert/],
    ['sslmode=disable', /refused DATABASE_URL.*sslmode/],
  ])(
    "on a server that demands TLS, with a private CA and another host's name (%#)",
    async (query, expected) => {
      expect(await outcome(`${postgres.url}?${query}`)).toMatch(expected);
    },
  );

  test.each([
    ['prefer', /^plain/],
    ['allow', /^plain/],
    ['require', /does not support SSL/],
  ])('%s on a server without TLS', async (mode, expected) => {
    expect(await outcome(`${sharedServers().databaseUrl}?sslmode=${mode}`)).toMatch(expected);
  });

  test.each(['require', 'allow'])('the services and commands run with %s', (mode) =>
    withStack(
      { servers: { ...sharedServers(), databaseUrl: `${postgres.url}?sslmode=no-verify` }, services: [] },
      async (stack) => {
        stack.env.DATABASE_URL = stack.env.DATABASE_URL.replace('no-verify', mode);
        await Promise.all(['engine', 'projector', 'gateway'].map((name) => stack.run(name)));
        expect((await stack.play(['Encrypted.'])).turn.response).toBe('Encrypted.');
        await json(stack, ['verify']);
        expect((await stack.cli(['import', '--from-v1', stack.env.DATABASE_URL])).stderr).not.toContain(
          'Cannot read the v1',
        );
        expect(stack.projector.stderr).not.toContain('WARNING');
      },
    ),
  );
});

test(
  'two installations in two schemas of one database keep apart, though one has the other on its path',
  () =>
    withStack({}, async (first) => {
      const projection = (stack) => {
        const on = `MessageReceived: ({ data }, sql) => sql.query('INSERT INTO texts VALUES ($1)', [data.content])`;
        const source = `export default { name: 'texts', tables: { texts: 'content text PRIMARY KEY' }, on: { ${on} } }`;
        writeFileSync(join(stack.dir, 'texts.mjs'), source);
        return stack.spawn(['project', 'texts.mjs']).listening();
      };
      await projection(first);
      const own = await first.play(['First.'], { prompt: 'one' });
      await first.sql('CREATE SCHEMA second');
      const env = { DATABASE_URL: `${first.env.DATABASE_URL}?options=-c%20search_path%3Dsecond,public` };
      const contents = async (table) =>
        (await first.sql(`SELECT content FROM ${table} ORDER BY 1`)).map(({ content }) => content);

      await withStack({ env, services: ['engine', 'gateway'] }, async (second) => {
        expect((await second.http('GET', '/api/tool-executions')).status).toBe(503);
        expect((await json(second, ['status'])).projector).toMatchObject({
          active: 0,
          standby: 0,
          sequence: 0,
        });
        await Promise.all([second.run('projector'), projection(second)]);
        await second.play(['Second.'], { prompt: 'two' });
        await second.run('projector');
        await until(async () => (await json(second, ['status'])).projector.standby === 1);
        expect((await json(first, ['status'])).projector).toMatchObject({
          active: 1,
          standby: 0,
          halted: null,
          lag: 0,
        });

        await first.sql('DROP TABLE second.gates');
        expect((await second.cli(['verify'])).stderr).toContain('"gates" is missing');
        await json(second, ['rebuild']);
        await json(second, ['verify']);
        expect(await contents('second.conversation_messages')).toEqual(['Second.', 'two']);
        await until(async () => (await contents('second.texts')).join() === 'two');
      });

      await first.play(['Still.'], { thread: own.thread, prompt: 'three' });
      await json(first, ['verify']);
      await until(async () => (await contents('public.texts')).join() === 'one,three');
    }),
  180_000,
);

describe('over a faulty link', () => {
  const withLink = (work) =>
    withStack({ services: [] }, async (stack) => {
      const link = await Link.to(stack.env.DATABASE_URL);
      try {
        await Promise.all(
          ['engine', 'projector', 'gateway'].map((name) => stack.run(name, { DATABASE_URL: link.url })),
        );
        await work(stack, link, (await stack.play(['Before.'])).thread);
      } finally {
        link.close();
      }
    });

  test('when open connections go silent, both services say so and recover, with the whole pool in use', () =>
    withLink(async (stack, link, thread) => {
      // Not the history, which tries again after a lost connection, and so may never answer 503.
      const readMany = () =>
        Promise.all(
          Array.from({ length: 30 }, (_, index) =>
            stack.actingFor(`user-${index}`).http('GET', '/api/conversations'),
          ),
        );
      await readMany();
      link.silence();
      const stuck = readMany();
      await stack.send(['After.'], { thread });
      await Promise.all(
        [stack.projector, stack.gateway].map((service) => until(async () => !(await service.isReady()))),
      );

      expect((await stack.settled(thread)).at(-1).response).toBe('After.');
      expect((await stuck).map(({ status }) => status)).toContain(503);
      await until(async () => (await readMany()).every(({ status }) => status === 200));
      await Promise.all([stack.projector, stack.gateway].map((service) => until(() => service.isReady())));
      expect(stack.projector.stderr).toContain('PostgreSQL gave no answer');
    }));

  test('a query that takes long is waited for, and one whose answer is lost frees its locks', async () => {
    const link = await Link.to(sharedServers().databaseUrl);
    const [slow, lost] = await Promise.all(
      [sharedServers().databaseUrl, link.url].map((url) => connectDatabase(url, 'test')),
    );
    try {
      await lost.query('SELECT pg_advisory_lock(12)');
      link.silence();
      const long = slow.query('SELECT pg_sleep(12), pg_advisory_lock(12)');
      await expect(lost.query('SELECT 1')).rejects.toThrow('gave no answer');
      expect((await long).rowCount).toBe(1);
    } finally {
      await Promise.all([slow.end(), lost.end()]);
      link.close();
    }
  });
});
