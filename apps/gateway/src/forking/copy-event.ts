// What an event becomes in a fork.
import { mapValues, omit } from 'es-toolkit/object';
import { deriveId, NO_TOTALS } from '@threadlog/events';
import type { BodyRef, Draft, StoredFile, ThreadlogEvent } from '@threadlog/events';
import { keyOfBody } from '@threadlog/log';

/** Tables and subscribers take these to be unique among all conversations. */
const IDS = new Set([
  'id',
  'turn_id',
  'message_id',
  'steers',
  'replaces',
  'execution_id',
  'member_execution_id',
  'step_id',
  'gate_id',
]);

/** The original's cost and trace, and the jobs that will report to it. */
const LEFT_BEHIND = [
  'billed',
  'estimated',
  'failed_requests',
  'traceparent',
  'tracestate',
  'callback_sha256',
  'background',
  'job_expires_at',
  'last_activity',
];

type Fields = Record<string, unknown>;

export interface Copy {
  draft: Draft;
  /** The original's. The draft names a copy of each, so that either conversation can be erased alone. */
  bodies: BodyRef[];
}

export function copyEvent({ type, turnid, data }: ThreadlogEvent, forkId: string): Copy {
  const bodies: BodyRef[] = [];
  const newId = (id: string) => deriveId(forkId, 'copy', id);
  const newRef = (ref: BodyRef): BodyRef => {
    bodies.push(ref);
    return { ...ref, key: keyOfBody(forkId, ref.sha256) };
  };
  const newFile = (file: StoredFile): StoredFile => ({ ...file, ref: newRef(file.ref) });
  const copyFields = (fields: Fields): Fields => mapValues(omit(fields, LEFT_BEHIND), copyField);

  function copyField(value: unknown, name: string): unknown {
    if (value === undefined) return undefined;
    if (IDS.has(name)) return newId(value as string);
    switch (name) {
      case 'usage':
      case 'cost_usd':
        return NO_TOTALS[name];
      case 'resolution':
        return value === 'approved_always' ? 'approved' : value;
      case 'output_ref':
        return newRef(value as BodyRef);
      case 'file':
        return newFile(value as StoredFile);
      case 'files':
        return (value as StoredFile[]).map(newFile);
      case 'job':
        return copyFields(value as Fields);
      default:
        return value;
    }
  }

  return { draft: { type, turnid: turnid && newId(turnid), data: copyFields(data) } as Draft, bodies };
}
