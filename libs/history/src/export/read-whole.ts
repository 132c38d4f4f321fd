import { isTombstone } from '@threadlog/log';
import type { NatsLog } from '@threadlog/log-nats';
import { isKnownEvent } from '@threadlog/events';
import type { Envelope, StoredFile, ThreadlogEvent } from '@threadlog/events';

export type WholeFile = StoredFile & { data_base64: string };

/** A conversation's events with each large output and each file in place, so that they need no object store. */
export async function readWhole(log: NatsLog, conversationId: string): Promise<Envelope[]> {
  const stored = await log.read(conversationId);
  if (stored.length === 0) throw new Error(`The log has no conversation ${conversationId}.`);
  if (stored.some(isTombstone)) throw new Error(`Conversation ${conversationId} was erased.`);
  const events: Envelope[] = [];
  for (const { event } of stored)
    events.push(isKnownEvent(event) ? { ...event, data: await wholeData(log, event) } : event);
  return events;
}

async function wholeData(log: NatsLog, { data }: ThreadlogEvent): Promise<object> {
  const files: WholeFile[] = [];
  const stored = 'files' in data ? data.files : undefined;
  for (const file of stored ?? [])
    files.push({ ...file, data_base64: (await log.bodies.getBytes(file.ref)).toString('base64') });
  const withFiles = files.length > 0 && { files };
  if (!('output_ref' in data) || !data.output_ref) return { ...data, ...withFiles };
  const { output_ref, ...rest } = data;
  return { ...rest, ...withFiles, output: await log.bodies.get(output_ref) };
}
