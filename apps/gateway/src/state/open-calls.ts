import type { CallState } from '@threadlog/client';
import { parseArguments } from '@threadlog/events';
import type { ThreadlogEvent } from '@threadlog/events';
import { apiTime, toolExecutionId } from '@threadlog/history';
import { rowTime } from '../http/fields';

type CallEvent = ThreadlogEvent<'StepCompleted' | 'ActionStarted' | 'GatePaused'>;

/** What the model asked for, as text if it is not JSON. */
export function askedArguments(text: string): unknown {
  const parsed = parseArguments(text);
  return 'value' in parsed ? parsed.value : text;
}

/** One turn's calls by id, in the order in which they were asked for. One that has ended is null: it is in a table. */
export type OpenCalls = Map<string, CallState | null>;

export async function openCalls(events: AsyncIterable<ThreadlogEvent>): Promise<OpenCalls> {
  const calls: OpenCalls = new Map();
  const update = (callId: string, fields: Partial<CallState>) => {
    const call = calls.get(callId);
    if (call) calls.set(callId, { ...call, ...fields });
  };
  for await (const event of events) {
    switch (event.type) {
      case 'StepCompleted':
        for (const call of event.data.calls) {
          if (!calls.has(call.call_id))
            calls.set(call.call_id, waiting(event, call, askedArguments(call.arguments_text)));
        }
        break;
      case 'GatePaused':
        calls.set(event.data.call_id, {
          ...waiting(event, event.data, event.data.arguments),
          status: 'paused',
        });
        break;
      case 'GateResolved':
        update(event.data.call_id, { status: 'waiting' });
        break;
      case 'ActionStarted':
        calls.set(event.data.call_id, {
          ...waiting(event, event.data, event.data.arguments),
          status: 'running',
          tool_type: event.data.tool_type ?? 'local',
          server_name: event.data.server_name ?? null,
          started_at: apiTime(rowTime(event.time)),
        });
        break;
      case 'ActionExecuted':
      case 'ActionFailed':
        calls.set(event.data.call_id, null);
    }
  }
  return calls;
}

function waiting(
  { subject, turnid = '', data }: CallEvent,
  call: { call_id: string; action_name: string },
  input_params: unknown,
): CallState {
  return {
    id: toolExecutionId(subject, turnid, call.call_id),
    status: 'waiting',
    call_id: call.call_id,
    execution_id: data.execution_id,
    agent_id: data.agent,
    iteration: data.iteration,
    tool_type: 'local',
    tool_name: call.action_name,
    server_name: null,
    input_params,
    output_result: null,
    output_truncated: false,
    error_message: null,
    failure_reason: null,
    duration_ms: null,
    started_at: null,
    ended_at: null,
  };
}
