// A DBOS workflow for each turn. Its steps are checkpoints in PostgreSQL.
import { randomUUID } from 'node:crypto';
import { DBOS } from '@dbos-inc/dbos-sdk';
import pg from 'pg';
import { durableTurn } from './durable-loop.mjs';
import { serve, settings } from './route.mjs';

const pages = new Map();
const steps = { step: (name, work) => DBOS.runStep(work, { name }), all: (started) => Promise.all(started) };
const workflow = DBOS.registerWorkflow((turn) => durableTurn(turn, pages.get(turn.chatId), steps), {
  name: 'turn',
});

DBOS.setConfig({
  name: 'bench',
  executorID: randomUUID(),
  systemDatabaseUrl: settings.databaseUrl,
  systemDatabasePool: new pg.Pool({ connectionString: settings.databaseUrl, idleTimeoutMillis: 0 }),
  enableOTLP: false,
  logLevel: 'error',
  // Plain JSON is enough here, and costs less than the default.
  serializer: {
    name: () => 'json',
    stringify: (value) => JSON.stringify(value ?? null),
    parse: (text) => JSON.parse(text ?? 'null'),
  },
});
await DBOS.launch();

serve(async (turn, page) => {
  pages.set(turn.chatId, page);
  await workflow(turn).finally(() => pages.delete(turn.chatId));
});
