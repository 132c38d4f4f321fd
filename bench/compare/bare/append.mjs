import { randomUUID } from 'node:crypto';
import { momentToAppend } from '../../../dist/libs/event-log/src/end-of-tick.js';
import { AppendHeaders } from '../../../dist/libs/event-log/src/headers.js';
import { eventProblem } from '../../../dist/libs/events/src/index.js';

/** The events of a real conversation of one turn, so that the bare ones have their size. */
export const [STARTED, ...TURN] = JSON.parse(process.env.RECORDED_EVENTS);

/** Checks a copy of `recorded`, stores it under the real guard, and moves `conversation` on. */
export async function append({ broker }, conversation, recorded, turnid) {
  await momentToAppend(conversation.id);
  const version = ++conversation.version;
  const own = { id: randomUUID(), subject: conversation.id, time: new Date().toISOString(), version, turnid };
  const event = Object.assign(recorded, own);
  if (eventProblem(event)) throw new Error(eventProblem(event));
  const payload = Buffer.from(JSON.stringify(event));
  const subject = broker.names.conversation(conversation.id);
  const headers = new AppendHeaders(event, conversation.sequence);
  const ack = (await broker.requests.ask(subject, payload, 10_000, headers)).json();
  if (ack.error) throw new Error(ack.error.description);
  conversation.sequence = ack.seq;
}
