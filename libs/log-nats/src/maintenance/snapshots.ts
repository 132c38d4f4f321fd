import { appendFileSync, createReadStream } from 'node:fs';
import { open } from 'node:fs/promises';
import { createInbox } from 'nats';
import type { Msg } from 'nats';
import { unavailable } from '../errors';
import type { Broker } from '../connection';
import type { Part } from '../names';
import { streamConfigs } from '../stream-configs';

// The client has no calls for JetStream's snapshots, so these speak its API directly.

/** What the server said of a stream as it took the snapshot, and wants to be told at a restore. */
export interface SnapshotHeader {
  config: Record<string, unknown>;
  state: Record<string, unknown>;
}

const CHUNK_BYTES = 128 * 1024;
const SILENCE_MS = 60_000;
/** The server unpacks and checks the whole stream before it answers the last chunk. */
const UNPACK_MS = 3_600_000;
const STATUS_DONE = 204;

/** Writes a stream and its durable consumers to a new file. */
export async function saveSnapshot(
  broker: Broker,
  stream: string,
  path: string,
  onBytes: (bytes: number) => void,
): Promise<SnapshotHeader> {
  const { nats } = broker;
  const connectionId = () => `${nats.info?.server_id} ${nats.info?.client_id}`;
  const connection = connectionId();
  const cutShort = (why: string) => unavailable(`back up ${stream}`, new Error(why));
  const file = await open(path, 'wx', 0o600);
  const subscription = nats.subscribe(createInbox());
  const silence = setTimeout(() => subscription.unsubscribe(), SILENCE_MS);
  try {
    const request = { deliver_subject: subscription.getSubject(), chunk_size: CHUNK_BYTES };
    const { config, state } = await ask<SnapshotHeader>(broker, 'SNAPSHOT', stream, request);
    for await (const chunk of subscription) {
      if (connectionId() !== connection) throw cutShort('the connection was lost');
      if (chunk.data.length === 0) {
        const { code, description } = chunk.headers ?? {};
        if (code && code !== STATUS_DONE) throw cutShort(`the snapshot ended with ${code} ${description}`);
        await file.sync();
        return { config, state };
      }
      // Older servers do not wait for a slow reader. Blocking holds them back, where awaiting would buffer.
      appendFileSync(file.fd, chunk.data);
      chunk.respond();
      silence.refresh();
      onBytes(chunk.data.length);
    }
    throw cutShort('the snapshot fell silent');
  } finally {
    clearTimeout(silence);
    subscription.unsubscribe();
    await file.close();
  }
}

/** Creates a stream from a snapshot. The stream appears whole or not at all. */
export async function loadSnapshot(
  broker: Broker,
  part: Part,
  { config, state }: SnapshotHeader,
  path: string,
  onBytes: (bytes: number) => void,
): Promise<void> {
  const { nats } = broker;
  const stream = broker.names.streams[part];
  // The saved config may have fields that this server refuses. Only the log's identity is needed from it.
  const request = { config: { ...streamConfigs(broker)[part], description: config.description }, state };
  const { deliver_subject } = await ask<{ deliver_subject: string }>(broker, 'RESTORE', stream, request);
  for await (const chunk of createReadStream(path, { highWaterMark: CHUNK_BYTES }) as AsyncIterable<Buffer>) {
    const reply = await nats.request(deliver_subject, chunk, { timeout: SILENCE_MS });
    if (reply.data.length > 0) throw refusal('restore', stream, reply.string());
    onBytes(chunk.length);
  }
  answerOf('RESTORE', stream, await nats.request(deliver_subject, undefined, { timeout: UNPACK_MS }));
}

async function ask<Answer>({ nats }: Broker, action: string, stream: string, request: object) {
  const subject = `$JS.API.STREAM.${action}.${stream}`;
  const reply = await nats.request(subject, JSON.stringify(request), { timeout: SILENCE_MS });
  return answerOf<Answer>(action, stream, reply);
}

function answerOf<Answer>(action: string, stream: string, reply: Msg): Answer {
  const answer = reply.json<Answer & { error?: { description: string } }>();
  if (answer.error) throw refusal(action.toLowerCase(), stream, answer.error.description);
  return answer;
}

function refusal(action: string, stream: string, why: string): Error {
  return new Error(`NATS refused to ${action} ${stream}: ${why}. See the server's log, and run this again.`);
}
