import { forEachAsync } from 'es-toolkit/array';
import {
  appendAsNeeded,
  isTombstone,
  justBefore,
  LOG_START,
  positionOf,
  sequenceOf,
  unlessDamaged,
} from '@threadlog/log';
import { eraseConversation } from '@threadlog/log-nats';
import type { NatsLog } from '@threadlog/log-nats';
import { isKnownEvent, ownerOf } from '@threadlog/events';
import type { Draft } from '@threadlog/events';
import { tableExists } from '@threadlog/projection';
import type { Sql } from '@threadlog/projection';
import { AlwaysGates } from '@threadlog/turn';
import type { Cursor } from '@threadlog/log';

interface Removals {
  id: string;
  sequence: Cursor;
  erased: boolean;
  hidden: boolean;
  withdrawals: { gate_id: string; withdrawn_by: string }[];
}

const PAGE = 1000;

const NEWEST_FIRST = `
  SELECT conversation_id AS id, sequence::float8, erased, hidden,
         ARRAY(SELECT jsonb_build_object('gate_id', w.id, 'withdrawn_by', w.withdrawn_by)
               FROM always_withdrawals w WHERE w.conversation_id = h.conversation_id) AS withdrawals
  FROM conversation_heads h
  WHERE sequence <= $1 AND (erased OR hidden OR conversation_id IN (SELECT conversation_id FROM always_withdrawals))
  ORDER BY h.sequence DESC LIMIT ${PAGE}`;

/**
 * A log that lost its end brings back what people had taken away: erased and deleted conversations, and an "always"
 * that was withdrawn. This takes away again each that the tables know of. It is safe to repeat.
 */
export async function repeatForgottenRemovals(sql: Sql, log: NatsLog, tablesEnd: Cursor): Promise<void> {
  if (!(await tableExists(sql, 'always_withdrawals')) || !(await tableExists(sql, 'conversation_heads')))
    return;
  for (let upTo = tablesEnd; upTo !== LOG_START;) {
    const { rows } = await sql.query<Removals>(NEWEST_FIRST, [sequenceOf(upTo)]);
    await forEachAsync(rows, (removals) => repeat(log, removals).catch(unlessDamaged), { concurrency: 16 });
    const lastOfFullPage = rows[PAGE - 1];
    upTo = lastOfFullPage ? justBefore(lastOfFullPage.sequence) : LOG_START;
  }
}

async function repeat(log: NatsLog, { id: conversationId, erased, hidden, withdrawals }: Removals) {
  const last = await log.lastEntry(conversationId);
  if (!last || isTombstone(last)) return;
  if (erased) return void (await eraseConversation(log, conversationId, 'cli'));
  if (hidden) await hide(log, conversationId);
  if (withdrawals.length === 0) return;
  await appendAsNeeded(log, { conversationId, source: 'cli' }, (events): Draft | undefined => {
    const always = new AlwaysGates();
    for (const { event } of events) if (isKnownEvent(event)) always.apply(event);
    const forgotten = withdrawals.find(({ gate_id }) => always.holds(gate_id));
    if (!forgotten) return undefined;
    return {
      type: 'AlwaysWithdrawn',
      data: { gate_ids: [forgotten.gate_id], withdrawn_by: forgotten.withdrawn_by },
    };
  });
}

async function hide(log: NatsLog, conversationId: string): Promise<void> {
  for (;;) {
    const head = await log.head(conversationId);
    if (!head || head.event.hidden || isTombstone(head)) return;
    const draft = { type: 'ConversationHidden', data: {} } as const;
    await log.append({
      conversationId,
      ...ownerOf(head.event),
      after: positionOf(head),
      draft,
      source: 'cli',
    });
  }
}
