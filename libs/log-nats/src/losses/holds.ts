import { forEachAsync } from 'es-toolkit/array';
import { isKnownEvent } from '@threadlog/events';
import type { Draft } from '@threadlog/events';
import {
  appendAsNeeded,
  forgetHold,
  HELD_POINTERS,
  isAfter,
  LOG_START,
  OpenTurns,
  unlessDamaged,
} from '@threadlog/log';
import type { Append, OpenTurn, StoredEvent } from '@threadlog/log';
import type { NatsLog } from '../nats-log';
import { rewindConsumers } from './consumers';
import { advanceLoss, lastLoss } from './loss';
import type { Loss } from './loss';

const AT_ONCE = 16;

export interface HeldConversation {
  id: string;
  turns: OpenTurn[];
  events: StoredEvent[];
}

/** Holds every turn that was open at the loss. It reads the whole log, and is safe to repeat or to run twice at once. */
export async function holdOpenTurns(log: NatsLog, loss: Loss): Promise<void> {
  // A restore records its loss before it loads the events.
  if (loss.stage !== 'found' || (await log.info()).identity !== loss.logIdentity) return;
  await rewindConsumers(log.broker, log.broker.names.stream);
  const open = new OpenTurns();
  for await (const entry of log.between(LOG_START, loss.lastSequence)) if ('event' in entry) open.add(entry);
  // No engine can run a conversation that is damaged.
  const hold = async (id: string) => holdTurnsIn(log, id, loss).catch(unlessDamaged);
  await forEachAsync(open.conversationIds, hold, { concurrency: AT_ONCE });
  await advanceLoss(log, loss, 'holding');
}

export async function holdTurnsIn(log: NatsLog, conversationId: string, loss: Loss): Promise<void> {
  const isOfThisLoss = ({ event }: StoredEvent) =>
    isKnownEvent(event) && event.type === 'TurnsHeld' && event.data.loss_id === loss.id;
  let isHeld = false;
  await appendAsNeeded(log, { conversationId, source: 'cli' }, (events): Draft | undefined => {
    const turns = OpenTurns.in(events);
    isHeld = turns.some((turn) => turn.isHeld);
    const turn_ids = turns.filter(({ cursor }) => !isAfter(cursor, loss.lastSequence)).map(({ id }) => id);
    if (turn_ids.length === 0 || events.some(isOfThisLoss)) return undefined;
    return { type: 'TurnsHeld', data: { turn_ids, loss_id: loss.id } };
  });
  if (isHeld) await log.state.put(HELD_POINTERS + conversationId, true);
}

async function pointedAt({ state }: NatsLog): Promise<string[]> {
  return (await state.keys(`${HELD_POINTERS}*`)).map((key) => key.slice(HELD_POINTERS.length));
}

/** How many conversations have held turns. It costs one read while nothing is held. */
export async function countHeld(log: NatsLog): Promise<number> {
  const loss = await lastLoss(log);
  if (!loss || loss.stage === 'over') return 0;
  const { length } = await pointedAt(log);
  // It only saves later reads, so a log that is full may refuse it.
  if (length === 0 && loss.stage === 'holding') await advanceLoss(log, loss, 'over').catch(() => {});
  return length;
}

export async function hasHeldTurns(log: NatsLog, conversationId: string): Promise<boolean> {
  return (await log.state.get(HELD_POINTERS + conversationId)) !== undefined;
}

/** In the order of their ids. */
export async function* heldConversations(log: NatsLog, afterId = ''): AsyncGenerator<HeldConversation> {
  const loss = await lastLoss(log);
  if (loss) await holdOpenTurns(log, loss);
  for (const id of (await pointedAt(log)).filter((held) => held > afterId).sort()) {
    const events = (await log.read(id).catch(unlessDamaged)) ?? [];
    const turns = OpenTurns.in(events).filter(({ isHeld }) => isHeld);
    if (turns.length > 0) yield { id, turns, events };
    else await forgetHold(log.state, id);
  }
}

/** False if the conversation has no held turn. */
export async function releaseHold(
  log: NatsLog,
  conversationId: string,
  source: Append['source'] = 'cli',
): Promise<boolean> {
  const wasHeld = await appendAsNeeded(log, { conversationId, source }, (events) =>
    OpenTurns.in(events).some(({ isHeld }) => isHeld) ? { type: 'HoldReleased', data: {} } : undefined,
  );
  await forgetHold(log.state, conversationId);
  return wasHeld;
}
