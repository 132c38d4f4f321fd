import { randomUUID } from 'node:crypto';
import type { Cursor, LogInfo } from '@threadlog/log';
import type { NatsLog } from '../nats-log';

/** The last time that the log was found to have lost its end. */
export interface Loss {
  id: string;
  logIdentity: string;
  /** Where the log ended then. A turn that was open there may have done more than the log shows. */
  lastSequence: Cursor;
  foundAt: number;
  /** `found`: some open turns may not have their `TurnsHeld` yet. `over`: none is held any more. */
  stage: 'found' | 'holding' | 'over';
}

const LOSS = 'log.loss';
/** The id of the server that last ran when the log's end was checked against the tables. */
const CHECKED_ON = 'log.checked-on';

export async function lastLoss({ state }: NatsLog): Promise<Loss | undefined> {
  return (await state.get<Loss>(LOSS))?.value;
}

/**
 * Records that an event which was in the log at the time `seenAt` is gone. Many may notice one loss, long after each
 * other, so a loss that was found since then stands for it.
 */
export async function recordLoss(
  log: NatsLog,
  seenAt: number,
  { identity: logIdentity, end }: Pick<LogInfo, 'identity' | 'end'>,
): Promise<Loss> {
  for (;;) {
    const last = await log.state.get<Loss>(LOSS);
    if (last?.value.logIdentity === logIdentity && last.value.foundAt >= seenAt) return last.value;
    const foundAt = Math.max(Date.now(), seenAt);
    const loss: Loss = { id: randomUUID(), logIdentity, lastSequence: end, foundAt, stage: 'found' };
    if (!(await log.state.update(LOSS, loss, last?.revision ?? 0))) continue;
    await noteEndChecked(log);
    return loss;
  }
}

/** Does nothing if another process has done it, or another loss has been found. */
export async function advanceLoss({ state }: NatsLog, from: Loss, stage: Loss['stage']): Promise<void> {
  const last = await state.get<Loss>(LOSS);
  const isUnchanged = last?.value.id === from.id && last.value.stage === from.stage;
  if (isUnchanged) await state.update(LOSS, { ...from, stage }, last.revision);
}

/** A server has a new id each time that it starts. The clients of a cluster each see another, so there it says nothing. */
function loneServerId({ broker: { nats } }: NatsLog): string | undefined {
  return nats.info?.cluster ? undefined : nats.info?.server_id;
}

/** Says that whatever this server lost when it last stopped is known by now. */
export async function noteEndChecked(log: NatsLog): Promise<void> {
  const serverId = loneServerId(log);
  if (serverId && (await log.state.get(CHECKED_ON))?.value !== serverId)
    await log.state.put(CHECKED_ON, serverId);
}

/** Whether the server has restarted, and the projector that checked the log before has not done so since. */
export async function isEndUnchecked(log: NatsLog): Promise<boolean> {
  const serverId = loneServerId(log);
  const checkedOn = serverId && (await log.state.get<string>(CHECKED_ON))?.value;
  return checkedOn !== undefined && checkedOn !== serverId;
}
