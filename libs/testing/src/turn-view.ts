import type { ProgressReport, StoredFile, ThreadlogEvent } from '@threadlog/events';
import type { Log } from '@threadlog/log';
import { argumentsOf, isOpen, listOfToolSteps, TurnFollower } from '@threadlog/turn';
import type { CallResult, FollowedCall, FollowedTurn } from '@threadlog/turn';
import { progressValues } from './progress-values';
import type { TestCall, TestTurn } from './types';

/** What a turn's own events do not hold. */
export interface Surroundings {
  bodies: Log['bodies'];
  reports: readonly ProgressReport[];
  hasOpenJob: (callId: string) => boolean;
}

/** `events` are those of one turn. */
export async function viewOf(
  id: string,
  events: ThreadlogEvent[],
  surroundings: Surroundings,
): Promise<TestTurn> {
  const { bodies, reports, hasOpenJob } = surroundings;
  const follower = new TurnFollower();
  const results = new Map<string, Pick<TestCall, 'output' | 'error'>>();
  for (const change of events.flatMap((event) => follower.next({ event }))) {
    if (change.type === 'call_ended') results.set(change.call.id, await resultOf(change.result, bodies));
  }
  const { turn } = follower;
  const { ending } = turn;
  const viewOfCall = async (call: FollowedCall) => {
    const { id, name, agent, status, sleep, attachments } = call;
    const progress = progressValues(id, reports, events);
    const shown: TestCall = {
      id,
      name,
      agent,
      arguments: argumentsOf(call),
      status,
      ...results.get(id),
      ...stepsOf(call),
      ...(sleep && { sleepsUntil: sleep.until }),
      ...(progress.length > 0 && { progress }),
      ...(attachments && {
        downloads: await Promise.all(attachments.map((file) => downloadOf(file, bodies))),
      }),
    };
    return { shown, isAwaited: (isOpen(call) && call.wait !== undefined) || hasOpenJob(id) };
  };
  const calls = await Promise.all([...turn.calls.values()].map(viewOfCall));
  return {
    id,
    state: stateOf(turn),
    response: (ending?.outcome === 'completed' && ending.text) || null,
    ...(ending?.outcome === 'failed' && { error: ending.error }),
    gates: [...turn.gates.values()].map(({ data }) => ({
      id: data.gate_id,
      callId: data.call_id,
      name: data.action_name,
      agent: data.agent,
      arguments: data.arguments,
      ...(data.approvers && { approvers: data.approvers }),
      ...(data.already_ran && { alreadyRan: data.already_ran }),
    })),
    waiting: calls.filter(({ isAwaited }) => isAwaited).map(({ shown }) => shown),
    calls: calls.map(({ shown }) => shown),
    events,
  };
}

function stateOf({ ending, ownRunId }: FollowedTurn): TestTurn['state'] {
  if (ending) return ending.outcome === 'erased' ? 'stopped' : ending.outcome;
  return ownRunId === undefined ? 'queued' : 'paused';
}

async function resultOf({ type, data }: CallResult, bodies: Log['bodies']) {
  if (type === 'ActionFailed') return { error: data.error };
  return { output: data.output_ref ? await bodies.get(data.output_ref) : data.output };
}

function stepsOf(call: FollowedCall): Pick<TestCall, 'steps'> {
  if (!call.steps) return {};
  const steps = listOfToolSteps(call.steps, !isOpen(call));
  return {
    steps: steps.map(({ name, status, error }) => ({ name, status, ...(error !== undefined && { error }) })),
  };
}

async function downloadOf({ filename, media_type: mediaType, ref }: StoredFile, bodies: Log['bodies']) {
  const data = Buffer.from(await bodies.getBytes(ref));
  return { filename, mediaType, data, text: data.toString() };
}
