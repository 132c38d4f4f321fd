import { readInOrder } from '../../../dist/libs/event-log/src/ordered-reader.js';
import { openTables, take, write } from './rows.mjs';

const decoder = new TextDecoder();

export async function project({ broker }, db, lastSequence = Infinity) {
  let writing;
  for await (const batch of readInOrder(broker, { stream: broker.names.stream, after: 0 })) {
    for (const { data, sequence } of batch) take(JSON.parse(decoder.decode(data)), sequence);
    await writing;
    writing = write(db);
    if (batch.at(-1)?.sequence === lastSequence) return writing;
  }
}

export async function start(log) {
  void project(log, await openTables(process.env.DATABASE_URL));
}
