import { ErrorCode, headers, NatsError } from 'nats';
import type { MsgHdrs } from 'nats';
import { isUuid, wakesEngine } from '@threadlog/events';
import type { ThreadlogEvent } from '@threadlog/events';
import { checkedEvent, cursorAt, randomIds, sequenceOf, systemClock, tryAppend } from '@threadlog/log';
import type { Append, Appended, AppendSteps, Cursor } from '@threadlog/log';
import type { Broker } from './connection';
import { endOfTick } from './end-of-tick';
import { isLostRace } from './errors';
import { lastEntry, nextEntry } from './lookup';
import { TYPE_HEADER, WAKE_HEADER, WRITER_HEADER } from './names';
import type { NatsLog } from './nats-log';
import { cutEvent } from './oversize';
import { rideOutOutage, tryOnce } from './retry';
import { maxMessageBytes } from './server';

export async function append(
  { broker, bodies, losses }: Pick<NatsLog, 'broker' | 'bodies' | 'losses'>,
  request: Append,
): Promise<Appended> {
  const lossesBefore = losses.count;
  const { conversationId } = request;
  const event = checkedEvent(request, systemClock, randomIds);
  const whole = Buffer.from(JSON.stringify(event));
  const payload =
    whole.length <= maxMessageBytes(broker.nats) ? whole : await cutEvent(event, bodies, request);

  const what = `append ${event.type} to conversation ${conversationId}`;
  const steps: AppendSteps = {
    write: () => tryOnce(what, () => publish(broker, event, payload, request)),
    entryAfter: (cursor) => nextEntry(broker, conversationId, cursor),
    lastEntry: () => lastEntry(broker, conversationId),
  };
  const tryUnlessLost = async (attempt: number) => {
    await endOfTick();
    losses.assertChecked();
    // Since a loss, the expected sequence may be that of another event.
    if (losses.count !== lossesBefore) return 'conflict';
    return tryAppend(steps, { eventId: event.id, after: request.after.cursor }, attempt);
  };
  const cursor = await rideOutOutage(what, tryUnlessLost, request);
  return cursor === 'conflict' ? cursor : { conversationId, cursor, bytes: whole.length, event };
}

/** The append guard. */
export async function publish(
  { jetstream, names, space }: Broker,
  event: ThreadlogEvent,
  payload: Buffer,
  { after, engineId }: Pick<Append, 'after' | 'engineId'>,
): Promise<Cursor | 'refused'> {
  const send = () =>
    jetstream.publish(names.conversation(event.subject), payload, {
      headers: headersOf(event, engineId),
      expect: { lastSubjectSequence: sequenceOf(after.cursor) },
      // On replicas of older servers the expectation alone lets two writers win.
      msgID: `${event.subject}:${event.version}`,
    });
  try {
    const ack = await space.write('events', payload.length, send, event.type === 'ConversationErased');
    // An answer from anything else that listens on the subject proves nothing.
    if (!ack.stream) throw NatsError.errorForCode(ErrorCode.JetStreamInvalidAck);
    return ack.duplicate ? 'refused' : cursorAt(ack.seq);
  } catch (error) {
    if (isLostRace(error)) return 'refused';
    throw error;
  }
}

function headersOf(event: ThreadlogEvent, engineId?: string): MsgHdrs {
  const fields = headers();
  fields.set(TYPE_HEADER, event.type);
  if (!wakesEngine(event)) return fields;
  fields.set(WAKE_HEADER, 'true');
  if (isUuid(engineId)) fields.set(WRITER_HEADER, engineId);
  return fields;
}
