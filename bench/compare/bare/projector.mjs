import { LOG_START } from '../../../dist/libs/log/src/index.js';
import { openTables, take, write } from './rows.mjs';

export async function project(log, db, lastSequence = Infinity) {
  let writing;
  for await (const batch of log.follow({ after: LOG_START })) {
    for (const { event, cursor } of batch) take(event, cursor);
    await writing;
    writing = write(db);
    if (batch.at(-1)?.cursor === lastSequence) return writing;
  }
}

export async function start(log) {
  void project(log, await openTables(process.env.DATABASE_URL));
}
