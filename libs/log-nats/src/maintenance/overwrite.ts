import type { Broker } from '../connection';
import { API_ERROR, unless } from '../errors';
import { paced } from './pace';

interface Extent {
  /** The first sequence that is left alone. */
  before?: number;
  /** How many messages to remove at most. */
  most?: number;
}

/** Removes a subject's messages, oldest first, and has the server overwrite their bytes. Returns how many. */
export async function overwrite(broker: Broker, stream: string, subject: string, extent: Extent = {}) {
  const { streams } = broker.manager;
  const { before = Infinity, most = Infinity } = extent;
  const firstFrom = async (seq: number) => {
    const query = { seq, next_by_subj: subject };
    return (await unless(API_ERROR.noMessage, streams.getMessage(stream, query)))?.seq ?? Infinity;
  };
  let removed = 0;
  for (let sequence = await firstFrom(1); sequence < before; sequence = await firstFrom(sequence + 1)) {
    try {
      await paced(stream, () => streams.deleteMessage(stream, sequence, true));
    } catch (error) {
      // Another eraser may have been first, and servers differ in how they say so.
      if ((await firstFrom(sequence)) === sequence) throw error;
    }
    removed++;
    if (removed === most) break;
  }
  return removed;
}
