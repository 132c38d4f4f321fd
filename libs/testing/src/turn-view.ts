import type { BodyRef, ThreadlogEvent } from '@threadlog/events';
import { argumentsOf, isOpen, TurnFollower } from '@threadlog/turn';
import type { CallResult, FollowedTurn } from '@threadlog/turn';
import type { TestCall, TestTurn } from './types';

type ReadBody = (ref: BodyRef) => Promise<string>;

/** `events` are those of one turn. */
export async function viewOf(id: string, events: ThreadlogEvent[], readBody: ReadBody): Promise<TestTurn> {
  const follower = new TurnFollower();
  const results = new Map<string, Pick<TestCall, 'output' | 'error'>>();
  for (const change of events.flatMap((event) => follower.next({ event }))) {
    if (change.type === 'call_ended') results.set(change.call.id, await resultOf(change.result, readBody));
  }
  const { turn } = follower;
  const { ending } = turn;
  const calls = [...turn.calls.values()].map((call) => {
    const { id, name, agent, status } = call;
    const shown = { id, name, agent, arguments: argumentsOf(call), status, ...results.get(id) };
    return { shown, isAwaited: isOpen(call) && call.wait !== undefined };
  });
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

async function resultOf({ type, data }: CallResult, readBody: ReadBody) {
  if (type === 'ActionFailed') return { error: data.error };
  return { output: data.output_ref ? await readBody(data.output_ref) : data.output };
}
