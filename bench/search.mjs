// Times GET /api/conversations?q= through a gateway, on tables of several sizes.
//   node bench/search.mjs [--rows 100000,1000000]
// A row is one message. One user has a tenth of them, and each of the others 900.
// Each size has its own database and gateway, and their requests take turns, so that all meet the same noise.
// The rows are written straight to the tables, in the projector's form and through its indexes.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import pg from 'pg';
import { deriveId } from '../dist/libs/events/src/index.js';
import { searchTexts } from '../dist/libs/history/src/rows/search-texts.js';
import { provideServers } from '../dist/apps/cli/src/local-servers/index.js';
import { withServices } from '../scripts/with-services.mjs';

const { values } = parseArgs({
  options: { rows: { type: 'string', default: '100000,1000000' } },
});
const sizes = values.rows.split(',').map(Number);
const MESSAGES_EACH = 10;
const CONVERSATIONS_PER_USER = 100;
const VOCABULARY = 50_000;
const PAGE = 20;
const QUERIES = 300;

let seed = 1;
const random = () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
const below = (bound) => Math.floor(random() * bound);
const vocabulary = Array.from({ length: VOCABULARY }, (_, rank) =>
  Array.from({ length: 3 + Math.floor(Math.log10(rank + 1)) + below(3) }, () =>
    String.fromCharCode(97 + below(26)),
  ).join(''),
);
/** As in a language: a word of rank n is n times rarer than the first. */
const anyWord = () => vocabulary[Math.floor(VOCABULARY ** random()) - 1];
const orderOf = (conversation) => `ZX-${1_000_000 + ((conversation * 7919) % 9_000_000)}`;
const userOf = (conversation) =>
  conversation % 10 === 0 ? 'heavy' : `user-${Math.floor(conversation / CONVERSATIONS_PER_USER)}`;

/** By scope, a conversation in it. */
const SCOPES = {
  'a user': (conversations) => below(conversations / 10) * 10 + 1 + below(9),
  'the heavy user': (conversations) => below(conversations / 10) * 10,
  'all users': below,
};

async function fill(db, until) {
  const insert = (table, rows) =>
    db.query(`INSERT INTO ${table} SELECT * FROM json_populate_recordset(NULL::${table}, $1)`, [
      JSON.stringify(rows),
    ]);
  for (let first = 0; first < until; first += 500) {
    const [conversations, heads, messages, texts] = [[], [], [], []];
    for (let number = first; number < Math.min(first + 500, until); number++) {
      const owned = { conversation_id: deriveId(number), user_id: userOf(number) };
      const at = new Date(Date.UTC(2026, 0, 1) + below(300 * 86_400_000));
      conversations.push({
        id: owned.conversation_id,
        ...owned,
        channel: 'gateway',
        started_at: at,
        last_activity: at,
        metadata: {},
      });
      const place = { version: 1, sequence: 1, clock: 0, rest_version: 1, rest_sequence: 1, rest_clock: 0 };
      heads.push({
        ...owned,
        ...place,
        state: 'Idle',
        title: orderOf(number),
        turn_count: 5,
        erased: false,
        hidden: false,
      });
      for (let message = 0; message < MESSAGES_EACH; message++) {
        const words = Array.from({ length: 10 + below(20) }, anyWord).join(' ');
        const [id, content] = [
          deriveId(number, message),
          `${words}${message === 0 ? `, ${orderOf(number)}` : ''}.`,
        ];
        messages.push({ id, ...owned, role: 'user', content, created_at: new Date(+at + message) });
        texts.push(...searchTexts(owned, id, content));
      }
    }
    await insert('conversations', conversations);
    await insert('conversation_heads', heads);
    await insert('conversation_messages', messages);
    await insert(
      'search_texts',
      texts.map((text) => ({ ...text, is_indexed: true })),
    );
  }
  await db.query('VACUUM ANALYZE');
  await db.query('CHECKPOINT');
}

const KINDS = {
  id: orderOf,
  'common word': () => vocabulary[below(100)],
  'middling word': () => vocabulary[100 + below(4900)],
  'rare word': () => vocabulary[5000 + below(VOCABULARY - 5000)],
  'two words': () => `${anyWord()} ${anyWord()}`,
  'no match': () => `${anyWord()}0`,
};

async function timeOne({ get, rows }, scope, kind) {
  const number = SCOPES[scope](rows / MESSAGES_EACH);
  const user = scope !== 'all users' && { user: userOf(number) };
  const query = new URLSearchParams({ q: KINDS[kind](number), limit: PAGE, ...user });
  const began = performance.now();
  const { items } = await (await get(`/api/conversations?${query}`)).json();
  const ms = performance.now() - began;
  const expected = { id: [deriveId(number)], 'no match': [] }[kind];
  if (expected && items.map(({ id }) => id).join() !== expected.join())
    throw new Error(`Wrong results for ${query}.`);
  return ms;
}

const p95 = (times) =>
  times.map(({ ms }) => ms).toSorted((a, b) => a - b)[Math.ceil(times.length * 0.95) - 1];

async function measure(installations, scope) {
  const times = [];
  // The rounds below 0 only warm things up.
  for (let round = -QUERIES / 2; round < QUERIES; round++) {
    for (const kind of Object.keys(KINDS)) {
      for (const installation of installations) {
        const ms = await timeOne(installation, scope, kind);
        if (round >= 0) times.push({ installation, kind, ms });
      }
    }
  }
  for (const kind of ['all', ...Object.keys(KINDS)]) {
    const ofKind = times.filter((time) => kind === 'all' || time.kind === kind);
    const bySize = installations.map((one) => p95(ofKind.filter(({ installation }) => installation === one)));
    const p95_ms = bySize.map((ms) => Number(ms.toFixed(1)));
    console.log(
      JSON.stringify({ scope, kind, p95_ms, times_smallest: Number((bySize.at(-1) / bySize[0]).toFixed(2)) }),
    );
  }
}

async function onDatabase(connectionString, work) {
  const db = new pg.Pool({ connectionString });
  return work(db).finally(() => db.end());
}

/** Starts and fills an installation for each size that is left, and then measures them all. */
async function run(servers, [rows, ...left], installations = []) {
  if (rows === undefined) {
    for (const scope of Object.keys(SCOPES)) await measure(installations, scope);
    return;
  }
  const name = `search${installations.length}`;
  await onDatabase(servers.databaseUrl, (db) => db.query(`CREATE DATABASE ${name}`));
  const DATABASE_URL = Object.assign(new URL(servers.databaseUrl), { pathname: name }).href;
  const work = async ({ get }) => {
    await onDatabase(DATABASE_URL, async (db) => {
      await fill(db, rows / MESSAGES_EACH);
      const size =
        "SELECT count(*)::int AS rows, (pg_total_relation_size('search_texts') / 1e6)::int AS mb FROM search_texts";
      console.log(JSON.stringify((await db.query(size)).rows[0]));
    });
    await run(servers, left, [...installations, { get, rows }]);
  };
  await withServices(work, { env: { NATS_URL: servers.natsUrl, DATABASE_URL, THREADLOG_NAMESPACE: name } });
}

const dataDir = mkdtempSync(join(tmpdir(), 'threadlog-bench-'));
const servers = await provideServers({ dataDir, env: {} });
try {
  await run(servers, sizes);
} finally {
  await servers.stop();
  rmSync(dataDir, { recursive: true, force: true });
}
