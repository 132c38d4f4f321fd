import { randomUUID } from 'node:crypto';
import { headers } from 'nats';
import { endOfTick } from '../../../dist/libs/event-log/src/end-of-tick.js';

/** The events of a real conversation of one turn, so that the bare ones have their size. */
export const [STARTED, ...TURN] = JSON.parse(process.env.RECORDED_EVENTS);

/** Stores a copy of `event` under the real guard, and moves `conversation` on. */
export async function append({ broker }, conversation, event, turnid) {
  await endOfTick();
  const version = ++conversation.version;
  const own = { id: randomUUID(), subject: conversation.id, time: new Date().toISOString(), version, turnid };
  const header = headers();
  header.set('Threadlog-Type', event.type);
  header.set('Nats-Expected-Last-Subject-Sequence', String(conversation.sequence));
  header.set('Nats-Msg-Id', `${conversation.id}:${version}`);
  const payload = Buffer.from(JSON.stringify(Object.assign(event, own)));
  const subject = broker.names.conversation(conversation.id);
  const ack = (await broker.requests.ask(subject, payload, 10_000, header)).json();
  if (ack.error) throw new Error(ack.error.description);
  conversation.sequence = ack.seq;
}
