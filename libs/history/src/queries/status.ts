import type { EntityManager } from 'typeorm';
import type { Shape } from '@threadlog/api';
import { countHeld } from '@threadlog/log-nats';
import type { NatsLog } from '@threadlog/log-nats';
import { countInstances, readCheckpoint } from '@threadlog/projection';
import { eventsBetween, LOG_START, sequenceOf } from '@threadlog/log';
import { HISTORY } from '../writing/history-projection';
import { quarantinedConversations } from './conversations';
import { countOpenGates } from './gates';
import { asSql } from './history-database';

export async function logStatus(log: NatsLog) {
  const full = await log.whyFull();
  return { ...(await log.info()), full, held: (await countHeld(log)) || undefined };
}

export type LogStatus = Awaited<ReturnType<typeof logStatus>>;

/** It also answers for a database in which no projector has made the tables yet. */
export async function systemStatus(
  db: EntityManager,
  { events, bytes, conversations, end, full, held }: LogStatus,
): Promise<Shape<'SystemStatus'>> {
  const checkpoint = await readCheckpoint(asSql(db), HISTORY);
  const cursor = checkpoint?.cursor ?? LOG_START;
  const quarantined = checkpoint ? await quarantinedConversations(db) : [];
  return {
    log: { events, bytes, conversations, last_sequence: sequenceOf(end), full },
    projector: {
      ...(await countInstances(asSql(db), HISTORY)),
      sequence: sequenceOf(cursor),
      lag: eventsBetween(cursor, end),
      halted: checkpoint?.halted ?? null,
    },
    open_gates: checkpoint ? await countOpenGates(db) : 0,
    held,
    quarantined: quarantined.map(({ conversation_id, quarantine }) => ({
      conversation_id,
      reason: quarantine,
    })),
  };
}
