import { firstBytes, fitsInQueue, LIMITS, NO_USAGE, QUEUE_IS_FULL } from '@threadlog/events';
import type { FactOf } from './facts';
import { closeOpenCalls } from './plan-calls';
import { DEFAULT_AGENT } from './planner';
import type { Planner } from './planner';
import { digest } from './recording';

/** `content` is undefined for a fact that is not the message. A turn that has none gets an empty one. */
export function planMessage(planner: Planner, content: string | undefined): void {
  const { waiting, turns } = planner.recording;
  const known = turns.get(planner.turnId);
  if (known) {
    if (!known.external) planner.refuse('is run by an engine; use another id');
    if (content !== undefined && known.messageDigest !== digest(content))
      planner.refuse('began with another message');
    return;
  }
  const waitingBytes = waiting.reduce((sum, id) => sum + (turns.get(id)?.messageBytes ?? 0), 0);
  if (content !== undefined && !fitsInQueue(waiting.length + 1, waitingBytes + Buffer.byteLength(content)))
    planner.refuse(`cannot be queued. ${QUEUE_IS_FULL}`, 'queue_full');
  const data = { content: content ?? '', agent: planner.fact.agent, external: true };
  planner.emit(planner.idFor('message'), { type: 'MessageReceived', data });
}

export function planStart(planner: Planner): void {
  const { openTurnId } = planner.recording;
  if (openTurnId) planner.refuse(`cannot start while turn ${openTurnId} is open. End or stop that one first`);
  const { agent = planner.turn.agent ?? DEFAULT_AGENT, executionId, provider, model } = planner.fact;
  const data = { agent, execution_id: executionId ?? planner.idFor('run'), provider, model };
  planner.emit(planner.idFor('started'), { type: 'ThreadStarted', data });
}

export function planEnd(planner: Planner, fact: FactOf<'end'>): void {
  const { ending, executionId, answer, cutBy, totals } = planner.turn;
  const { type, key, text = answer || null } = fact;
  // A member's run ends with the result of the call that opened it.
  const isOfMember = planner.runId !== executionId;
  // Some loops send `done` after `error`.
  const isRepeat = ending === type || (ending === 'ThreadFailed' && type === 'ThreadCompleted');
  if (isOfMember || isRepeat) return;
  planner.requireOpen();
  closeOpenCalls(planner, type === 'ThreadStopped' ? 'stopped' : 'outcome_unknown');

  const spent = {
    usage: fact.usage ?? totals?.usage ?? NO_USAGE,
    cost_usd: fact.costUsd ?? totals?.cost_usd ?? null,
  };
  if (type === 'ThreadCompleted')
    return planner.emit(key, {
      type,
      data: { response: text, finish_reason: fact.cutBy ?? cutBy, ...spent },
    });
  const reason = firstBytes(
    fact.reason ?? (type === 'ThreadStopped' ? 'stopped' : 'error'),
    LIMITS.errorBytes,
  );
  const data = { reason, partial_text: text ?? undefined, ...spent };
  if (type === 'ThreadStopped') return planner.emit(key, { type, data });
  planner.emit(key, { type, data: { ...data, error: firstBytes(fact.error ?? reason, LIMITS.errorBytes) } });
}
