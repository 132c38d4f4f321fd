import type { ToldCall } from './facts';
import type { Planner } from './planner';
import type { ReportedCall, OutsideTurn } from './recording';

// Providers use call ids again, and loops deliver events twice. These tell the one from the other.

/** The id of the ActionStarted of a call that the loop has its own id for. */
export function startIdOf(planner: Planner, { id, runId }: ToldCall): string | undefined {
  return runId && planner.idFor('start', id, runId);
}

const hasArguments = (call: ReportedCall, { argumentsDigest = call.argumentsDigest }: ToldCall) =>
  argumentsDigest === call.argumentsDigest;

const isNamed = (call: ReportedCall, { id, name }: ToldCall) =>
  call.providerId === id && (name === undefined || name === call.fields.action_name);

function openCallsLike(turn: OutsideTurn, told: ToldCall) {
  const named = [...turn.openCalls.values()].filter((call) => isNamed(call, told));
  return { named, alike: named.filter((call) => hasArguments(call, told)) };
}

/** The call that a start belongs to: one that a step asked for, none as it is a repeat, or undefined for a new one. */
export function callToStart(planner: Planner, told: ToldCall): ReportedCall | 'repeat' | undefined {
  const [turn, startId] = [planner.turn, startIdOf(planner, told)];
  if (startId && turn.starts.has(startId)) return 'repeat';
  const { named, alike } = openCallsLike(turn, told);
  const isWaiting = (call: ReportedCall) => call.startedAt === undefined;
  const asked = alike.find(isWaiting);
  if (asked) return asked;
  // With no id of the loop's own, a start just like a running call's is that start again.
  if (!startId && alike.length > 0) return 'repeat';
  return named.find(isWaiting);
}

/** The call that a result belongs to, open or closed; undefined if it is the first that we hear of it. */
export function callToEnd(planner: Planner, told: ToldCall): ReportedCall | undefined {
  const [turn, startId] = [planner.turn, startIdOf(planner, told)];
  const startedAs = startId && turn.starts.get(startId);
  if (startedAs) return turn.openCalls.get(startedAs) ?? turn.closedCalls.get(startedAs);
  const { named, alike } = openCallsLike(turn, told);
  if (named.length > 0 || startId) return alike[0] ?? named[0];
  const closed = turn.closedCalls.get(turn.lastClosed.get(told.id) ?? '');
  return closed && isNamed(closed, told) && hasArguments(closed, told) ? closed : undefined;
}
