import { isTombstone } from '@threadlog/log';
import type { NatsLog } from '@threadlog/log-nats';
import { isKnownEvent } from '@threadlog/events';
import type { BodyRef, Envelope, StoredFile, ThreadlogEvent } from '@threadlog/events';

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

async function wholeData(log: NatsLog, event: ThreadlogEvent): Promise<object> {
  if (event.type === 'FileAttached') return { ...event.data, file: await wholeFile(log, event.data.file) };
  if (event.type === 'MessageReceived' && event.data.job)
    return { ...event.data, job: await withWholeOutput(log, event.data.job) };
  const { data } = event;
  const files: WholeFile[] = [];
  const stored = 'files' in data ? data.files : undefined;
  for (const file of stored ?? []) files.push(await wholeFile(log, file));
  return { ...(await withWholeOutput(log, data)), ...(files.length > 0 && { files }) };
}

async function wholeFile(log: NatsLog, file: StoredFile): Promise<WholeFile> {
  return { ...file, data_base64: (await log.bodies.getBytes(file.ref)).toString('base64') };
}

async function withWholeOutput(log: NatsLog, holder: object & { output_ref?: BodyRef }): Promise<object> {
  const { output_ref, ...rest } = holder;
  return output_ref ? { ...rest, output: await log.bodies.get(output_ref) } : holder;
}
