import type { Broker } from '../connection';
import { API_ERROR, unless } from '../errors';

/** Removes a subject's messages before a sequence, oldest first, and has the server overwrite their bytes. */
export async function overwrite({ manager }: Broker, stream: string, subject: string, before = Infinity) {
  const firstFrom = async (seq: number) => {
    const query = { seq, next_by_subj: subject };
    return (await unless(API_ERROR.noMessage, manager.streams.getMessage(stream, query)))?.seq ?? Infinity;
  };
  for (let sequence = await firstFrom(1); sequence < before; sequence = await firstFrom(sequence + 1)) {
    try {
      await manager.streams.deleteMessage(stream, sequence, true);
    } catch (error) {
      // Another eraser may have been first, and servers differ in how they say so.
      if ((await firstFrom(sequence)) === sequence) throw error;
    }
  }
}
