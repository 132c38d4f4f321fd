import { pick } from 'es-toolkit/object';
import { isKnownEvent } from '@threadlog/events';
import type { ThreadlogEvent } from '@threadlog/events';
import type { HeldConversation } from '@threadlog/log-nats';
import type { Sql } from '@threadlog/projection';
import { evolve, isOpen, NEW_TURN } from '@threadlog/turn';
import { storableText } from '../rows/storable';
import { executionsThatRan } from './forgotten-executions';

/** `ran` has the calls of its held turns, and those of later turns that the log has lost altogether. */
export async function describeHeld({ id, turns, events: stored }: HeldConversation, sql: Sql | undefined) {
  const events = stored.map(({ event }) => event).filter(isKnownEvent);
  const endedInLog = new Set(
    events.flatMap(({ type, data }) =>
      type === 'ActionExecuted' || type === 'ActionFailed' ? storableText(data.call_id) : [],
    ),
  );
  const turn_ids = turns.map((turn) => turn.id);
  const ran = (sql ? await executionsThatRan(sql, id) : [])
    .map((call) => ({ ...call, in_log: endedInLog.has(call.call_id) }))
    .filter(({ turn_id, in_log }) => !in_log || turn_ids.includes(turn_id));
  const { userid: user_id, tenant } = events.at(-1) ?? {};
  const unfinished = unfinishedDurableCalls(events, turn_ids);
  return {
    conversation_id: id,
    user_id,
    tenant,
    turn_ids,
    ran,
    ...(unfinished.length > 0 && { unfinished }),
  };
}

/** The tables have a call only once it has ended, so they know nothing of the steps that the log has lost. */
function unfinishedDurableCalls(events: ThreadlogEvent[], turnIds: string[]) {
  const held = events.filter(({ turnid = '' }) => turnIds.includes(turnid));
  const durableIds = new Set(
    held.flatMap(({ type, data }) => (type === 'ActionStarted' && data.durable ? data.call_id : [])),
  );
  // Only one of a conversation's turns can have begun, so their events can be folded together.
  const calls = [...held.reduce(evolve, NEW_TURN).calls.values()];
  return calls
    .filter((call) => isOpen(call) && durableIds.has(call.id))
    .map(({ id, name, steps }) => ({
      call_id: id,
      tool_name: name,
      steps: [...(steps?.values() ?? [])].map((step) => pick(step, ['name', 'status'])),
    }));
}
