import { readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { TABLES } from '@threadlog/history';
import { startNats } from './own-servers';
import { scratchDir, withStack } from './stack';
import { sharedServers } from './storage';

/** A NATS server that no other suite uses, with the shared PostgreSQL. */
export async function startOwnNats(extras) {
  const dataDir = scratchDir();
  const nats = await startNats({ dataDir, extras });
  return {
    servers: { ...sharedServers(), natsUrl: nats.url },
    /** The server's files that hold the text. */
    filesWith: (text) =>
      readdirSync(dataDir, { recursive: true, withFileTypes: true })
        .filter((entry) => entry.isFile())
        .map((entry) => join(entry.parentPath, entry.name))
        .filter((path) => contentOf(path).includes(text)),
    async stop() {
      await nats.stop();
      rmSync(dataDir, { recursive: true, force: true });
    },
  };
}

function contentOf(path) {
  try {
    return readFileSync(path);
  } catch (error) {
    if (error.code === 'ENOENT') return '';
    throw error;
  }
}

/** Every history row as text, with each column that follows from the log. */
export async function allRows(storage) {
  const tables = {};
  for (const { name, types, backgroundColumns } of TABLES) {
    const columns = [...types.keys()].filter((column) => !backgroundColumns.includes(column));
    const rows = await storage.sql(`SELECT ROW(${columns})::text AS t FROM ${name} ORDER BY 1`);
    tables[name] = rows.map(({ t }) => t);
  }
  return tables;
}

/** The JSON that a command prints, which must exit with `code`. */
export async function json(stack, args, { code = 0, env } = {}) {
  const ended = await stack.cli([...args, '--json'], env);
  if (ended.code !== code) throw new Error(`${args[0]} exited ${ended.code}: ${ended.stdout}${ended.stderr}`);
  return JSON.parse(ended.stdout);
}

/** A stack on a NATS server of its own, both stopped however the test ends. */
export async function withOwnNats(extras, options, work) {
  const nats = await startOwnNats(extras);
  try {
    await withStack({ ...options, servers: nats.servers }, (stack) => work(stack, nats));
  } finally {
    await nats.stop();
  }
}
