// Times GET /api/conversations?q= through a gateway, on tables of several sizes.
//   node bench/search.mjs [--rows 100000,1000000]
// A row is one message. One user has a tenth of them, and each of the others 900.
// The rows are written straight to the tables, in the projector's form and through its indexes.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import pg from 'pg';
import { deriveId } from '../dist/libs/events/src/index.js';
import { searchTexts } from '../dist/libs/history/src/rows/search-texts.js';
import { provideServers } from '../dist/libs/local-servers/src/index.js';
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

async function fill(db, from, until) {
  const insert = (table, rows) =>
    db.query(`INSERT INTO ${table} SELECT * FROM json_populate_recordset(NULL::${table}, $1)`, [
      JSON.stringify(rows),
    ]);
  for (let first = from; first < until; first += 500) {
    const [conversations, heads, texts] = [[], [], []];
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
        texts.push(
          ...searchTexts(
            owned,
            deriveId(number, message),
            `${words}${message === 0 ? `, ${orderOf(number)}` : ''}.`,
          ),
        );
      }
    }
    await insert('conversations', conversations);
    await insert('conversation_heads', heads);
    await insert('search_texts', texts);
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

async function measure(get, conversations, scope) {
  const times = Object.fromEntries(Object.keys(KINDS).map((kind) => [kind, []]));
  // The first half only warms the gateway up.
  for (let round = -QUERIES; round < QUERIES; round++) {
    for (const [kind, queryFor] of Object.entries(KINDS)) {
      const number = SCOPES[scope](conversations);
      const query = new URLSearchParams({
        q: queryFor(number),
        limit: PAGE,
        ...(scope !== 'all users' && { user: userOf(number) }),
      });
      const began = performance.now();
      const { items } = await (await get(`/api/conversations?${query}`)).json();
      if (round >= 0) times[kind].push(performance.now() - began);
      const expected = { id: [deriveId(number)], 'no match': [] }[kind];
      if (expected && items.map(({ id }) => id).join() !== expected.join())
        throw new Error(`Wrong results for ${query}.`);
    }
  }
  const p95 = (all) => all.toSorted((a, b) => a - b)[Math.ceil(all.length * 0.95) - 1];
  return Object.entries({ all: Object.values(times).flat(), ...times }).map(([kind, all]) => [
    kind,
    p95(all),
  ]);
}

const dataDir = mkdtempSync(join(tmpdir(), 'threadlog-bench-'));
const servers = await provideServers({ dataDir, env: {} });
const db = new pg.Pool({ connectionString: servers.databaseUrl });
try {
  const env = { NATS_URL: servers.natsUrl, DATABASE_URL: servers.databaseUrl };
  await withServices(
    async ({ get }) => {
      const atSmallest = new Map();
      for (const [index, size] of sizes.entries()) {
        await fill(db, (sizes[index - 1] ?? 0) / MESSAGES_EACH, size / MESSAGES_EACH);
        const [stored] = (
          await db.query(
            "SELECT count(*)::int AS rows, (pg_total_relation_size('search_texts') / 1e6)::int AS mb FROM search_texts",
          )
        ).rows;
        for (const scope of Object.keys(SCOPES)) {
          for (const [kind, ms] of await measure(get, size / MESSAGES_EACH, scope)) {
            if (index === 0) atSmallest.set(scope + kind, ms);
            const times_smallest = Number((ms / atSmallest.get(scope + kind)).toFixed(2));
            console.log(
              JSON.stringify({ ...stored, scope, kind, p95_ms: Number(ms.toFixed(1)), times_smallest }),
            );
          }
        }
      }
    },
    { env },
  );
} finally {
  await db.end();
  await servers.stop();
  rmSync(dataDir, { recursive: true, force: true });
}
