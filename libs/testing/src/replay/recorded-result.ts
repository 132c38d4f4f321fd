import type { Draft } from '@threadlog/events';
import { argumentsOf } from '@threadlog/turn';
import { actionFailed, callFields, gateResolved, runOf, stepsByEnd } from '@threadlog/runtime';
import type { Action, Conversation, Thread } from '@threadlog/runtime';

/** Its decision follows at once, and must not lose a race with its expiry. */
const NEVER = '9999-01-01T00:00:00Z';
export const NO_RESULT = {
  reason: 'outcome_unknown',
  error: 'No result was recorded for this call.',
} as const;

/** What a replayed call takes over from a recorded one. */
export type Twin = Pick<
  Action,
  | 'result'
  | 'gate'
  | 'laterArguments'
  | 'durable'
  | 'handoff'
  | 'attachments'
  | 'memberExecutionId'
  | 'fromPage'
>;

/** One event of a replayed call, for the call as it then is. */
type Play = (thread: Thread, action: Action) => Draft;

/**
 * What gives a call all that its recorded twin got: the gate and the decision, the steps and the downloads, and then the
 * result. The model is then told of each as it was the first time. A play gives nothing once the call or its turn is over.
 */
export function recordedEvents(callId: string, twin: Twin): ((state: Conversation) => Draft | undefined)[] {
  return [...gateOf(twin), ...startOf(twin), ...stepsOf(twin), ...downloadsOf(twin), resultOf(twin)].map(
    (play) =>
      ({ thread }) => {
        const action = thread?.actions.get(callId);
        const isOver = !thread || !action || action.result || thread.stopRequestedBy !== undefined;
        return isOver ? undefined : play(thread, action);
      },
  );
}

const asAsked = (action: Action) => ({
  ...callFields(action),
  arguments: argumentsOf({ askedText: action.call.arguments_text }),
});

/** Of a gate that nobody is asked at. */
export const gateFields = (gate_id: string, chain: readonly string[]) => ({
  gate_id,
  description: '',
  agent_chain: [...chain],
  expires_at: NEVER,
});

function gateOf({ gate, laterArguments }: Twin): Play[] {
  if (!gate) return [];
  const { id: gate_id, resolution = 'cancelled', resolvedBy: resolved_by = null, reason, isEdited } = gate;
  const decision = { resolution, resolved_by, reason, arguments: isEdited ? laterArguments : undefined };
  return [
    (thread, action) => {
      const about = gateFields(gate_id, runOf(thread, action).chain);
      return {
        type: 'GatePaused',
        turnid: thread.turnId,
        data: { ...asAsked(action), ...about },
      };
    },
    (thread, action) => gateResolved(thread, { ...action, gate }, decision),
  ];
}

/** Only its start says that a call has steps, or hands the conversation over. */
function startOf({ durable, handoff }: Twin): Play[] {
  if (!durable && handoff === undefined) return [];
  const nature = { attempt: 1, durable: durable && true, handoff };
  return [
    ({ turnId }, action) => ({
      type: 'ActionStarted',
      turnid: turnId,
      data: { ...asAsked(action), ...nature },
    }),
  ];
}

/** The model is told of steps only after a failure, and in the order of their ends. */
function stepsOf({ durable, result }: Twin): Play[] {
  if (!durable || (result && 'output' in result)) return [];
  return stepsByEnd(durable).map(([step, { end }]): Play => ({ turnId: turnid }, action) => {
    const named = { ...callFields(action), step };
    if (!end) return { type: 'ToolStepStarted', turnid, data: { ...named, attempt: 1 } };
    if (end.type === 'ToolStepFailed') return { type: end.type, turnid, data: { ...end.data, ...named } };
    return { type: end.type, turnid, data: { ...named, duration_ms: 0 } };
  });
}

function downloadsOf({ attachments = [] }: Twin): Play[] {
  return attachments.map((attached): Play => ({ turnId }, action) => ({
    type: 'FileAttached',
    turnid: turnId,
    data: { ...callFields(action), ...attached },
  }));
}

function resultOf({ result = NO_RESULT, fromPage }: Twin): Play {
  if ('error' in result) return (thread, action) => actionFailed(thread, action, { ...result, ...fromPage });
  const { output, ref: output_ref, files, cutBy: finish_reason, foundTools: found_tools } = result;
  const outcome = { output, output_ref, files, finish_reason, found_tools, ...fromPage, duration_ms: 0 };
  return ({ turnId }, action) => ({
    type: 'ActionExecuted',
    turnid: turnId,
    data: { ...callFields(action), ...outcome },
  });
}
