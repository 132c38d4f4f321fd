// Imports recorded data with the built command, and compares what the history API shows with the recorded facts.
// FOLDER has expected.json, the transcripts that it names, and v1-vectors.json.
import { randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import pg from 'pg';
import { readTranscripts } from '../dist/libs/transcripts/src/index.js';
import { withServices } from './with-services.mjs';

if (process.argv.length !== 3) {
  console.error('Usage: node scripts/check-import.mjs FOLDER');
  process.exit(2);
}
const folder = resolve(process.argv[2]);
const readJson = (...path) => JSON.parse(readFileSync(join(...path), 'utf8'));

function agrees(name, actual, expected) {
  if (isDeepStrictEqual(actual, expected)) return true;
  console.error(
    `${name} differs\n  expected ${JSON.stringify(expected)}\n  actual   ${JSON.stringify(actual)}`,
  );
  process.exitCode = 1;
  return false;
}

const turnsOf = async ({ get }, id) =>
  (await (await get(`/api/chat/history?thread_id=${id}&limit=1000`)).json()).turns;

/** Without call ids, since one that repeats is replaced. */
async function contentOf(file, messagesPath) {
  const plain = (key, value) =>
    key === 'id' ? undefined : key === 'argumentsText' ? JSON.parse(value || '{}') : value;
  const all = [];
  for await (const record of readTranscripts(file, { messagesPath })) {
    all.push(record.problem ?? JSON.parse(JSON.stringify(record.transcript, plain)));
  }
  return all;
}

async function checkTranscripts(services) {
  const files = Object.entries(readJson(folder, 'expected.json')).filter(([name]) =>
    name.startsWith('transcripts/'),
  );
  if (files.length === 0) throw new Error('expected.json names no transcripts.');
  for (const [name, { facts, framing }] of files) {
    const file = join(folder, name);
    const path = /messages under `(\w+)`/.exec(framing)?.[1] ?? 'messages';
    const summary = JSON.parse(services.run('import', file, '--json', '--messages-path', path));
    const turns = [];
    for (const id of summary.conversations) turns.push(...(await turnsOf(services, id)));
    const calls = turns.flatMap((turn) => turn.tool_calls);
    const actual = {
      conversations: summary.conversations.length,
      turns: turns.length,
      tool_calls: calls.length,
      tool_errors: calls.filter((call) => call.has_error).length,
      turns_without_final_text: turns.filter(({ state }) => state === 'Interrupted').length,
    };
    const expected = Object.fromEntries(Object.keys(actual).map((key) => [key, facts[key]]));
    const checks = [
      agrees(name, actual, expected),
      agrees(`${name}, as reported`, [summary.turns, summary.tool_calls], [facts.turns, facts.tool_calls]),
    ];

    // Each export starts a process, so only a file's first conversations make the round trip.
    const ids = summary.conversations.slice(0, 4);
    const original = (await contentOf(file, path)).slice(0, ids.length);
    for (const format of ['openai', 'anthropic']) {
      const exported = join(services.cwd, 'exported.jsonl');
      writeFileSync(exported, ids.map((id) => services.run('export', id, '--format', format)).join(''));
      checks.push(agrees(`${name}, exported as ${format}`, await contentOf(exported), original));
    }
    console.log(`${checks.every(Boolean) ? 'ok  ' : 'FAIL'} ${name} ${JSON.stringify(actual)}`);
  }
}

async function checkV1(services) {
  const { DATABASE_URL } = readJson(services.cwd, '.threadlog/running.json');
  const withDatabase = async (url, work) => {
    const pool = new pg.Pool({ connectionString: url });
    await work(pool).finally(() => pool.end());
  };
  await withDatabase(DATABASE_URL, (db) => db.query('CREATE DATABASE v1'));
  const url = Object.assign(new URL(DATABASE_URL), { pathname: 'v1' }).href;
  const cases = readJson(folder, 'v1-vectors.json').cases.map((vector) => ({ ...vector, id: randomUUID() }));
  await withDatabase(url, async (db) => {
    await db.query(`
      CREATE TABLE conversations (id uuid PRIMARY KEY, channel text DEFAULT 'gateway', user_id text DEFAULT 'admin',
        thread_id text, started_at timestamptz DEFAULT now(), last_activity timestamptz DEFAULT now(),
        metadata jsonb DEFAULT '{}', source_channel text);
      CREATE TABLE conversation_messages (id uuid PRIMARY KEY, conversation_id uuid REFERENCES conversations,
        role text, content text, created_at timestamptz)`);
    for (const { id, rows } of cases) {
      await db.query('INSERT INTO conversations (id) VALUES ($1)', [id]);
      for (const row of rows) {
        const values = [row.id, id, row.role, row.content, row.created_at];
        await db.query('INSERT INTO conversation_messages VALUES ($1, $2, $3, $4, $5)', values);
      }
    }
  });
  for (const command of [['import', '--from-v1', url], ['rebuild']]) {
    services.run(...command);
    let agreeing = 0;
    for (const { name, id, turns } of cases) if (agrees(name, await turnsOf(services, id), turns)) agreeing++;
    console.log(`v1 cases after ${command[0]}: ${agreeing} of ${cases.length} agree`);
  }
}

await withServices(async (services) => {
  await checkTranscripts(services);
  await checkV1(services);
});
