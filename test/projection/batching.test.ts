import { randomUUID } from 'node:crypto';
import fc from 'fast-check';
import { positionOf, START } from '@threadlog/log';
import { NO_TOTALS } from '@threadlog/events';
import { HistoryProjection, TABLES } from '@threadlog/history';
import { createLogger } from '@threadlog/service';
import { prepareTables, readCheckpoint, resumePoint } from '../../libs/projection/src/checkpoint';
import { CheckpointCommit, CheckpointMovedError } from '../../libs/projection/src/commit';
import { Storage } from '../support/storage';

let storage, sql, projection;
beforeAll(async () => {
  storage = await Storage.create();
  projection = new HistoryProjection(storage.log, storage.databaseUrl, createLogger('test'));
  sql = await storage.pool.connect();
  await prepareTables(sql, projection, 'project');
});
afterAll(() => {
  sql.release();
  return storage.destroy();
});

const turns = fc.record({
  calls: fc.array(fc.constantFrom('ok', 'failed', 'twice', 'gated', 'member', 'late'), { maxLength: 3 }),
  queuesNext: fc.boolean(),
  end: fc.constantFrom('ThreadCompleted', 'ThreadCompleted', 'ThreadFailed', 'ThreadStopped'),
});
const logs = fc.record({
  conversations: fc.array(fc.array(turns, { minLength: 1, maxLength: 3 }), { minLength: 1, maxLength: 3 }),
  /** Seconds, which stand still and run backwards. */
  clock: fc.array(fc.integer({ min: 0, max: 3 }), { minLength: 1, maxLength: 7 }),
  batches: fc.array(
    fc.record({
      size: fc.integer({ min: 1, max: 9 }),
      fault: fc.constantFrom('none', 'restart', 'rollback', 'redelivery'),
      isInTransaction: fc.boolean(),
    }),
    { minLength: 1, maxLength: 8 },
  ),
});

function* draftsOf(conversation) {
  yield { type: 'ConversationStarted', data: {} };
  const ids = conversation.map(() => randomUUID());
  const message = (index) => ({
    type: 'MessageReceived',
    turnid: ids[index],
    data: { content: `Message ${index}`, external: true },
  });
  for (const [index, { calls, queuesNext, end }] of conversation.entries()) {
    const event = (type, data) => ({ type, turnid: ids[index], data });
    const run = { execution_id: randomUUID(), agent: 'default', iteration: 1 };
    const named = calls.map((kind, place) => ({ call_id: `${index}_${place}`, action_name: kind }));
    if (!conversation[index - 1]?.queuesNext) yield message(index);
    yield event('ThreadStarted', { agent: 'default', execution_id: run.execution_id });
    const asked = named.map((call) => ({ ...call, arguments_text: '{"a":1}' }));
    yield event('StepCompleted', {
      ...run,
      step_id: randomUUID(),
      provider: 'p',
      model: 'm',
      text: '',
      reasoning: [],
      calls: asked,
      ...NO_TOTALS,
    });
    if (queuesNext && ids[index + 1]) yield message(index + 1);
    for (const call of named.toReversed()) {
      const kind = call.action_name;
      const of = { ...run, ...call, arguments: { a: 1 }, duration_ms: 1, gate_id: randomUUID() };
      if (kind === 'gated')
        yield event('GatePaused', {
          ...of,
          description: '',
          agent_chain: [],
          expires_at: '2030-01-01T00:00:00Z',
        });
      if (kind === 'gated')
        yield event('GateResolved', { ...of, resolution: 'approved', resolved_by: 'ada' });
      yield event('ActionStarted', {
        ...of,
        attempt: 1,
        member_execution_id: kind === 'member' ? randomUUID() : undefined,
      });
      if (kind === 'twice') yield event('ActionExecuted', { ...of, output: 'first' });
      if (kind === 'failed' || kind === 'late')
        yield event('ActionFailed', { ...of, reason: 'timeout', error: 'last' });
      if (kind !== 'failed')
        yield event(kind === 'late' ? 'ActionResultLate' : 'ActionExecuted', {
          ...of,
          output: kind === 'late' ? 'ignored' : 'last',
        });
    }
    yield event(end, { response: `Reply ${index}`, reason: 'r', error: 'e', ...NO_TOTALS });
  }
}

/** Appends the conversations in turns, one event each, so that they interleave. */
async function appendAll(conversations, clock) {
  const writers = conversations.map((conversation) => ({
    conversationId: randomUUID(),
    after: START,
    drafts: [...draftsOf(conversation)],
  }));
  const entries = [];
  while (writers.some(({ drafts }) => drafts.length > 0)) {
    for (const writer of writers.filter(({ drafts }) => drafts.length > 0)) {
      const time = new Date(Date.UTC(2026, 0, 1, 0, 0, clock[entries.length % clock.length])).toISOString();
      entries.push(
        await storage.log.append({
          ...writer,
          draft: writer.drafts.shift(),
          userId: 'ada',
          source: 'recorder',
          time,
        }),
      );
      writer.after = positionOf(entries.at(-1));
    }
  }
  return { entries, ids: writers.map(({ conversationId }) => conversationId) };
}

async function projectInBatches(entries, batches) {
  await sql.query(
    ['threadlog_checkpoints', ...TABLES.map(({ name }) => name)]
      .map((table) => `DELETE FROM ${table}`)
      .join(';'),
  );
  await resumePoint(sql, projection, storage.log);
  let write = projection.createWriter();
  for (let round = 0; ; round++) {
    const { size, fault, isInTransaction } = batches[round % batches.length];
    const from = await readCheckpoint(sql, 'history');
    const batch = entries.filter((entry) => entry.cursor > from.cursor).slice(0, size);
    if (batch.length === 0) break;
    const deliver = async (isRolledBack) => {
      const commit = new CheckpointCommit(sql, { name: 'history', from, to: batch.at(-1) });
      if (isInTransaction || isRolledBack) await commit.transaction();
      await write(batch, commit);
      await (isRolledBack ? sql.query('ROLLBACK') : commit.finish());
    };
    if (fault === 'rollback') await deliver(true);
    if (fault === 'rollback' || fault === 'restart') write = projection.createWriter();
    await deliver();
    if (fault === 'redelivery') {
      await expect(deliver()).rejects.toThrow(CheckpointMovedError);
      write = projection.createWriter();
    }
  }
  const tables = {};
  for (const { name, key } of TABLES)
    tables[name] = (await sql.query(`SELECT to_json(t)::text AS row FROM ${name} t ORDER BY ${key}`)).rows;
  return tables;
}

function expectedRows(conversation) {
  return conversation.flatMap(({ calls, end }, index) => {
    if (end !== 'ThreadCompleted') return [];
    const entries = calls.map((name, place) => ({
      name,
      tool_call_id: `${index}_${place}`,
      [name === 'failed' || name === 'late' ? 'error' : 'result_preview']: 'last',
    }));
    return [`Message ${index}`, ...(calls.length > 0 ? [{ calls: entries }] : []), `Reply ${index}`];
  });
}

test("any batching, redelivery and restart gives the same rows; fault 11: in the log's order whatever the clock does", async () => {
  const property = fc.asyncProperty(logs, async ({ conversations, clock, batches }) => {
    const { entries, ids } = await appendAll(conversations, clock);
    const atOnce = await projectInBatches(entries, [{ size: Infinity }]);

    expect(await projectInBatches(entries, batches)).toEqual(atOnce);
    for (const [index, id] of ids.entries()) {
      const rows = await storage.sql(
        'SELECT role, content, created_at::text AS at FROM conversation_messages WHERE conversation_id = $1 ORDER BY created_at',
        [id],
      );
      expect(
        rows.map(({ role, content }) => (role === 'tool_calls' ? JSON.parse(content) : content)),
      ).toEqual(expectedRows(conversations[index]));
      expect(new Set(rows.map(({ at }) => at)).size).toBe(rows.length);
    }
  });
  await fc.assert(property, { seed: 11, numRuns: 40 });
});
