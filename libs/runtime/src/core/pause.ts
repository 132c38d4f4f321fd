import { isPaused } from '@threadlog/turn';
import type { OpenCall } from '@threadlog/turn';
import { maxParallelOf } from './rules';
import type { Rules } from './rules';
import { actionsAtGates, awaitedActions, openRuns } from './state';
import type { Conversation, Thread } from './state';

/** Whether nothing can happen until someone answers a gate or supplies a result, or a sleep is over. */
export function isThreadPaused(thread: Thread, rules: Rules): boolean {
  const runs = openRuns(thread);
  if (runs.every(({ open }) => open.atGate.length + open.awaited.length === 0)) return false;
  const openCalls = runs.flatMap(({ executionId: runId, agent, open }): OpenCall[] => {
    const ofRun = { runId, maxParallel: maxParallelOf(agent, rules) };
    return [
      ...[...open.atGate, ...open.awaited].map(() => ({ ...ofRun, status: 'paused' as const })),
      ...open.waiting.map(() => ({ ...ofRun, status: 'waiting' as const })),
      ...open.started.map((call) => ({
        ...ofRun,
        status: 'running' as const,
        memberRunId: call.memberExecutionId,
      })),
    ];
  });
  return isPaused(openCalls);
}

/** When the first of its gates and waits expires. */
export function pausedUntil(thread: Thread): number {
  const expiring = [
    ...actionsAtGates(thread).map(({ gate }) => gate),
    ...awaitedActions(thread).map(({ wait }) => wait),
  ];
  return expiring.reduce((first, { expiresAt }) => Math.min(first, expiresAt), Infinity);
}

/**
 * A chat page answers only its last message. Once it has sent another, a thread that waits for nobody but the owner
 * would hold that one up until it expires.
 */
export function isLeftBehind({ queue }: Conversation, thread: Thread, rules: Rules): boolean {
  return (
    thread.stopRequestedBy === undefined &&
    queue.size > 0 &&
    isThreadPaused(thread, rules) &&
    actionsAtGates(thread).every(({ gate }) => !gate.approvers) &&
    awaitedActions(thread).every(({ wait }) => wait.kind === 'client') &&
    queue.some((message) => message.page_message_id !== undefined && message.steers !== thread.turnId)
  );
}
