import { mkdir, readdir } from 'node:fs/promises';
import { cursorAt, isTombstone } from '@threadlog/log';
import type { Cursor } from '@threadlog/log';
import { API_ERROR, unless } from '../errors';
import type { NatsLog } from '../nats-log';
import { rewindConsumers } from '../losses/consumers';
import { countHeld, holdOpenTurns } from '../losses/holds';
import { recordLoss } from '../losses/loss';
import type { Part } from '../names';
import { rideOutOutage } from '../retry';
import { eraseConversation, noteErasure, unfinishedErasures } from './erasure';
import { checkedManifest, fingerprint, FORMAT, snapshotPath, writeManifest } from './manifest';
import type { Manifest } from './manifest';
import { loadSnapshot, saveSnapshot } from './snapshots';

export type BackupProgress = (bytes: number, total: number) => void;

export interface Backup {
  dir: string;
  manifest: Manifest;
}

/** Writes everything that cannot be rebuilt to a new folder, while the log is in use. */
export async function backUp(log: NatsLog, dir: string, onProgress: BackupProgress) {
  const { broker } = log;
  await mkdir(dir, { recursive: true, mode: 0o700 });
  if ((await readdir(dir)).length > 0)
    throw new Error(`${dir} is not empty. Name a new folder for the backup.`);

  const { streams } = broker.names;
  const infos = await Promise.all(Object.values(streams).map((name) => broker.manager.streams.info(name)));
  const uncompressed = infos.reduce((sum, { state }) => sum + state.bytes, 0);
  let bytes = 0;
  const save = async (part: Part) => {
    const path = snapshotPath(dir, part);
    const onBytes = (more: number) => {
      bytes += more;
      onProgress(bytes, Math.max(bytes, uncompressed));
    };
    const header = await saveSnapshot(broker, streams[part], path, onBytes);
    return { ...(await fingerprint(path)), ...header };
  };

  const before = await log.info();
  const created_at = new Date().toISOString();
  const begun = await unfinishedErasures(log);
  // A body is stored before its event, and a dead letter before its ack, so the events go first.
  const saved = { events: await save('events'), bodies: await save('bodies'), state: await save('state') };
  const erasing = [...new Set([...begun, ...(await erasedAfter(log, before.end))])];
  const { namespace } = broker.names;
  await writeManifest(dir, { format: FORMAT, namespace, created_at, erasing, streams: saved });
  onProgress(bytes, bytes);
  return { events: before.events, bytes };
}

async function erasedAfter(log: NatsLog, after: Cursor): Promise<string[]> {
  const erased: string[] = [];
  for await (const entry of log.between(after, (await log.info()).end))
    if (isTombstone(entry)) erased.push(entry.conversationId);
  return erased;
}

/** Checks a backup against its checksums, and against the namespace that it is to go into. */
export async function readBackup(dir: string, namespace: string): Promise<Backup> {
  const manifest = await checkedManifest(dir);
  if (manifest.namespace === namespace) return { dir, manifest };
  throw new Error(
    `Cannot restore ${dir} into the namespace "${namespace}": its subjects are those of ` +
      `"${manifest.namespace}". Set THREADLOG_NAMESPACE to that.`,
  );
}

/**
 * Replaces an empty log with a backup, and holds the turns that are open in it.
 * The events go last, so a restore that is cut short can be run again.
 */
export async function restore(log: NatsLog, { dir, manifest }: Backup, onProgress: BackupProgress) {
  const { broker } = log;
  // The server would delete the oldest messages to make a stream fit.
  const largest = Math.max(...Object.values(manifest.streams).map(({ state }) => Number(state.bytes)));
  if (largest > (broker.maxBytes ?? Infinity)) {
    throw new Error(
      `Cannot restore ${dir}: one of its streams holds ${largest} bytes. Raise THREADLOG_MAX_BYTES.`,
    );
  }
  const total = Object.values(manifest.streams).reduce((sum, { bytes }) => sum + bytes, 0);
  let bytes = 0;
  const load = async (part: Part) => {
    const { events } = await rideOutOutage('read the log', () => log.info());
    if (events > 0) {
      throw new Error(
        `Cannot restore ${dir}: the log is not empty (${events} events). Point NATS_URL at a server without one.`,
      );
    }
    const stream = broker.names.streams[part];
    await unless(API_ERROR.streamNotFound, broker.manager.streams.delete(stream));
    const onBytes = (more: number) => {
      bytes += more;
      onProgress(bytes, total);
    };
    await loadSnapshot(broker, part, manifest.streams[part], snapshotPath(dir, part), onBytes);
    await rideOutOutage('check the positions of subscribers', () => rewindConsumers(broker, stream));
  };

  await load('bodies');
  await load('state');
  for (const id of manifest.erasing) await rideOutOutage('note an erasure', () => noteErasure(log, id));
  // Before the events, so that an engine which is running cannot see an open turn without it.
  const { config, state } = manifest.streams.events;
  const saved = { identity: String(config.description), end: cursorAt(Number(state.last_seq)) };
  const loss = await rideOutOutage('note the restore', () => recordLoss(log, Date.now(), saved));
  await load('events');
  for (const id of manifest.erasing) await eraseConversation(log, id, 'cli');
  await rideOutOutage('hold open turns', () => holdOpenTurns(log, loss));
  return { events: Number(state.messages), held: await countHeld(log), created_at: manifest.created_at };
}
