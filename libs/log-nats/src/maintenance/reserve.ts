import type { NatsLog } from '../nats-log';
import { API_ERROR, unless } from '../errors';
import { LogFullError } from '@threadlog/log';
import { limitBehind } from '../limits';

// A server accepts the write that takes it past max_file_store, so it can be over by a whole message.
// The reserve is filler in the state bucket, a little larger than that, which erasure gives up for its tombstone.

const KEY = 'reserve';
const SPARE_BYTES = 16 * 1024;

/** For a service's start. A reserve that would itself fill the log is not kept. */
export async function setUpReserve(log: NatsLog): Promise<void> {
  if ((await refillReserve(log)) && (await log.whyFull())) await releaseReserve(log);
}

/** True if it had to be written, and there was room. */
export async function refillReserve(log: NatsLog): Promise<boolean> {
  const { manager, jetstream, names, space } = log.broker;
  // A stream with a size of its own shares no room with the others, and checked writes keep headroom anyway.
  if (space.sized.size > 0 || space.mayLoseHead) return false;
  const subject = names.stateKey(KEY);
  const { state } = await manager.streams.info(names.streams.state, { subjects_filter: subject });
  if (state.subjects?.[subject]) return false;
  try {
    await jetstream.publish(subject, Buffer.alloc(log.maxMessageBytes + SPARE_BYTES));
    return true;
  } catch (error) {
    if (limitBehind(error) instanceof LogFullError) return false;
    throw error;
  }
}

export async function releaseReserve({ broker: { manager, names } }: NatsLog): Promise<void> {
  const { state: stream } = names.streams;
  const find = () =>
    unless(API_ERROR.noMessage, manager.streams.getMessage(stream, { last_by_subj: names.stateKey(KEY) }));
  const reserve = await find();
  if (!reserve) return;
  // NATS 2.9 goes on counting the bytes that a purge by subject has freed.
  await manager.streams.deleteMessage(stream, reserve.seq, false).catch(async (error: unknown) => {
    if ((await find())?.seq === reserve.seq) throw error;
  });
}
