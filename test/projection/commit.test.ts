import { randomUUID } from 'node:crypto';
import { START } from '@threadlog/log';
import { HistoryProjection } from '@threadlog/history';
import { lockCheckpoint, prepareTables, resumePoint } from '../../libs/projection/src/checkpoint';
import { CheckpointCommit, CheckpointMovedError } from '../../libs/projection/src/commit';
import { Storage } from '../support/storage';
import { until } from '../support/until';

let storage, sql, projection, logger, from;
beforeEach(async () => {
  storage = await Storage.create();
  logger = { error: jest.fn() };
  projection = new HistoryProjection(storage.log, storage.databaseUrl, logger);
  sql = await storage.pool.connect();
  await prepareTables(sql, projection, 'project');
  from = await resumePoint(sql, projection, storage.log);
});
afterEach(() => {
  sql.release();
  return storage.destroy();
});

const start = (userId = 'ada') =>
  storage.log.append({
    conversationId: randomUUID(),
    after: START,
    userId,
    source: 'gateway',
    draft: { type: 'ConversationStarted', data: {} },
  });

async function project(entries, connection = sql) {
  const commit = new CheckpointCommit(connection, { name: 'history', from, to: entries.at(-1) });
  await projection.createWriter()(entries, commit);
  await commit.finish();
}

async function stored() {
  const [counts] = await storage.sql(`
    SELECT (SELECT sequence::int FROM threadlog_checkpoints) AS checkpoint,
      (SELECT count(*)::int FROM conversations) AS conversations,
      (SELECT count(*)::int FROM conversation_heads) AS heads`);
  return counts;
}

const NOTHING = { checkpoint: 0, conversations: 0, heads: 0 };

test('a small batch takes one read and one write, which has its checkpoint', async () => {
  const query = jest.fn((...given) => sql.query(...given));
  await project([await start(), await start()], { query });

  expect(query).toHaveBeenCalledTimes(2);
  expect(await stored()).toEqual({ checkpoint: 2, conversations: 2, heads: 2 });
});

test('a batch with no rows still moves the checkpoint', async () => {
  await project([{ conversationId: 'none', cursor: 1, problem: 'it is not JSON' }]);

  expect(await stored()).toEqual({ ...NOTHING, checkpoint: 1 });
});

test('rows that PostgreSQL refuses leave the checkpoint where it was', async () => {
  const tooLongToIndex = Array.from({ length: 400 }, randomUUID).join();

  await expect(project([await start(), await start(tooLongToIndex)])).rejects.toThrow('SQLSTATE 54000');
  expect(await stored()).toEqual(NOTHING);
});

test.each([
  ['COMMIT', 'moved', NOTHING],
  ['ROLLBACK', 'stored', { checkpoint: 1, conversations: 1, heads: 1 }],
])(
  'a batch waits for a rebuild, touching no row, and after its %s is %s',
  async (ending, outcome, counts) => {
    const entry = await start();
    const rebuild = await storage.pool.connect();
    try {
      await rebuild.query('BEGIN');
      await lockCheckpoint(rebuild, 'history', '');
      const projected = project([entry]).then(
        () => 'stored',
        (error) => (error instanceof CheckpointMovedError ? 'moved' : error),
      );
      await until(
        async () =>
          (await storage.sql('SELECT FROM pg_locks WHERE pid = $1 AND NOT granted', [sql.processID]))[0],
      );
      // This would be a deadlock if the batch had inserted the row before it asked for the checkpoint.
      await rebuild.query("INSERT INTO conversations (id, channel, user_id) VALUES ($1, 'gateway', 'ada')", [
        entry.conversationId,
      ]);
      await rebuild.query(
        'DELETE FROM conversations; UPDATE threadlog_checkpoints SET generation = generation + 1',
      );
      await rebuild.query(ending);

      expect(await projected).toBe(outcome);
      expect(await stored()).toEqual(counts);
    } finally {
      rebuild.release();
    }
  },
);

test('events that a rebuild has projected meanwhile are not reported as a fork', async () => {
  const entries = [await start()];
  await project(entries);

  await expect(project(entries)).rejects.toThrow(CheckpointMovedError);
  expect(logger.error).not.toHaveBeenCalled();
});
