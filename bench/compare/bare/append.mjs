import { randomUUID } from 'node:crypto';
import { endOfTick } from '../../../dist/libs/log-nats/src/end-of-tick.js';
import { publish } from '../../../dist/libs/log-nats/src/append.js';
import { eventProblem } from '../../../dist/libs/events/src/index.js';

/** The events of a real conversation of one turn, so that the bare ones have their size. */
export const [STARTED, ...TURN] = JSON.parse(process.env.RECORDED_EVENTS);

/** Checks a copy of `recorded`, stores it under the real guard, and moves `conversation` on. */
export async function append({ broker }, conversation, recorded, turnid) {
  await endOfTick();
  const version = ++conversation.version;
  const own = { id: randomUUID(), subject: conversation.id, time: new Date().toISOString(), version, turnid };
  const event = Object.assign(recorded, own);
  if (eventProblem(event)) throw new Error(eventProblem(event));
  const payload = Buffer.from(JSON.stringify(event));
  conversation.cursor = await publish(broker, event, payload, { after: conversation });
  if (conversation.cursor === 'refused') throw new Error('The guard refused an append.');
}
