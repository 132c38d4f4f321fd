import type { FactOf } from './facts';
import { planEnd } from './plan-turn';
import { Planner } from './planner';
import type { Recording } from './recording';

/** The open turn, if its loop has let go of it until someone approves a call. */
export function pausedTurnOf({ openTurnId, turns }: Recording): string | undefined {
  return turns.get(openTurnId ?? '')?.isPaused ? openTurnId : undefined;
}

export function planPause(planner: Planner, { key }: FactOf<'pause'>): void {
  planner.requireOpen();
  if (!planner.turn.isPaused) planner.emit(key, { type: 'ThreadReleased', data: { engine_id: 'recorder' } });
}

/** A user may write again instead of answering. No loop would then end the paused turn, so the next one does. */
export function stopPausedTurn(next: Planner): void {
  const pausedId = pausedTurnOf(next.recording);
  if (!pausedId) return;
  const origin = { field: next.fact.field, time: next.fact.time, key: next.idFor('stops', pausedId) };
  const paused = new Planner(next.conversationId, pausedId, origin, next.recording);
  planEnd(paused, { ...origin, kind: 'end', type: 'ThreadStopped', reason: 'approval_unanswered' });
  next.entries.push(...paused.entries);
  next.recording = paused.recording;
}
