import type { NatsLog } from '@threadlog/log-nats';
import { isKnownEvent } from '@threadlog/events';
import { LOG_START } from '@threadlog/log';
import type { Cursor } from '@threadlog/log';
import { HISTORY } from '../index';
import { readCheckpoint } from '@threadlog/projection';
import type { Sql } from '@threadlog/projection';
import type { Incoming, RefusedRecord } from './incoming';

/**
 * v1 rows keep their ids, and a row written under a taken id would replace the other conversation's. Ids are
 * unique within one v1 database, so only earlier imports can clash: in the tables, or still on their way there.
 */
export async function* withoutTakenRowIds(
  input: AsyncIterable<Incoming | RefusedRecord>,
  log: NatsLog,
  tables: Sql | undefined,
): AsyncGenerator<Incoming | RefusedRecord> {
  const checkpoint = tables && (await readCheckpoint(tables, HISTORY));
  const projected = checkpoint?.cursor ?? LOG_START;
  const unprojected = await rowOwnersAfter(log, projected);
  for await (const item of input) {
    if ('problem' in item) {
      yield item;
      continue;
    }
    const ids = item.drafts.flatMap((draft) => (draft.type === 'V1RowImported' ? draft.data.id : []));
    const taken =
      ids.find((id) => (unprojected.get(id) ?? item.id) !== item.id) ??
      (projected === LOG_START ? undefined : await takenInTables(tables, ids, item.id));
    const problem = `The id of its row ${taken} belongs to another conversation. Give that row a new id in v1.`;
    yield taken === undefined ? item : { place: item.place, problem };
  }
}

async function takenInTables(tables: Sql | undefined, ids: string[], conversationId: string) {
  const found = await tables?.query<{ id: string }>(
    'SELECT id FROM conversation_messages WHERE id = ANY($1) AND conversation_id <> $2 LIMIT 1',
    [ids, conversationId],
  );
  return found?.rows[0]?.id;
}

async function rowOwnersAfter(log: NatsLog, after: Cursor): Promise<Map<string, string>> {
  const owners = new Map<string, string>();
  for await (const entry of log.between(after, (await log.info()).end)) {
    if ('event' in entry && isKnownEvent(entry.event) && entry.event.type === 'V1RowImported')
      owners.set(entry.event.data.id, entry.conversationId);
  }
  return owners;
}
