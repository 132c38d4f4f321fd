import { isKnownEvent } from '@threadlog/events';
import type { Envelope, Reasoning, ThreadlogEvent } from '@threadlog/events';
import { buildTurns } from '@threadlog/history';
import type { V1Turn } from '@threadlog/history';
import type { Transcript, TranscriptCall, TranscriptStep, TranscriptTurn } from '@threadlog/transcripts';
import { isImported } from './incoming';

/** What a conversation's own agent saw. A member's run is its call and result. Outputs must be whole. */
export function eventsToTranscript(logged: readonly Envelope[]): Transcript {
  const events = logged.filter(isKnownEvent);
  const threads = new Map<string, ThreadlogEvent[]>();
  for (const event of events) {
    if (event.type === 'MessageReceived') threads.set(event.turnid ?? event.id, []);
    threads.get(event.turnid ?? event.id)?.push(event);
  }
  const startOf = (thread: ThreadlogEvent[]) =>
    thread.find(({ type }) => type === 'ThreadStarted')?.version ?? Number.MAX_SAFE_INTEGER;
  const v1Rows = events.flatMap((event) => (event.type === 'V1RowImported' ? event.data : []));
  const turns = [
    ...fromV1Turns(buildTurns(v1Rows)),
    ...[...threads.values()].sort((a, b) => startOf(a) - startOf(b)).map(toTurn),
  ];
  const system = events[0]?.type === 'ConversationStarted' ? events[0].data.system_prompt : undefined;
  return { ...(system !== undefined && { system }), turns };
}

const plainStep = (text: string, calls: TranscriptCall[] = []): TranscriptStep => ({
  text,
  reasoning: [],
  calls,
});

function toTurn(thread: ThreadlogEvent[]): TranscriptTurn {
  const turn: TranscriptTurn = { user: '', steps: [] };
  const calls = new Map<string, TranscriptCall>();
  const addStep = (step: TranscriptStep) => {
    turn.steps.push(step);
    for (const call of step.calls) calls.set(call.id, call);
  };
  // An outside loop may record a call that no step asked for.
  const callOf = (
    { call_id: id, action_name: name }: { call_id: string; action_name: string },
    args: unknown,
  ) => {
    const call = calls.get(id) ?? { id, name, argumentsText: JSON.stringify(args ?? {}) };
    if (!calls.has(id)) addStep(plainStep('', [call]));
    return call;
  };

  let ownRun: string | undefined;
  for (const event of thread) {
    if (event.type === 'ThreadStarted') ownRun = event.data.execution_id;
    if ('execution_id' in event.data && event.data.execution_id !== ownRun) continue;
    switch (event.type) {
      case 'MessageReceived':
        turn.user = event.data.content;
        break;
      case 'StepCompleted':
        addStep({
          text: event.data.text,
          reasoning: event.data.reasoning.map(fromReasoning),
          calls: event.data.calls.map((call) => ({
            id: call.call_id,
            name: call.action_name,
            argumentsText: call.arguments_text,
          })),
        });
        break;
      case 'ActionStarted':
        callOf(event.data, event.data.arguments);
        break;
      case 'ActionExecuted':
        callOf(event.data, {}).result = { text: event.data.output, isError: false };
        break;
      case 'ActionFailed':
        // A call that came without a result leaves without one.
        if (isImported(event) && event.data.reason === 'outcome_unknown') break;
        callOf(event.data, {}).result = { text: event.data.error, isError: true };
        break;
      case 'ThreadCompleted': {
        const last = turn.steps.at(-1);
        const isSaid = last?.text && last.calls.length === 0;
        if (event.data.response && !isSaid) addStep(plainStep(event.data.response));
        break;
      }
      case 'ThreadFailed':
      case 'ThreadStopped':
        if (event.data.partial_text) addStep(plainStep(event.data.partial_text));
    }
  }
  return turn;
}

function fromReasoning({ text, provider_metadata }: Reasoning): TranscriptStep['reasoning'][number] {
  const { signature, redactedData } = provider_metadata?.anthropic ?? {};
  if (typeof redactedData === 'string') return { text, redacted: redactedData };
  return typeof signature === 'string' ? { text, signature } : { text };
}

/** v1 kept no arguments, and only the beginning of a result. */
function fromV1Turns(v1Turns: V1Turn[]): TranscriptTurn[] {
  const turns: TranscriptTurn[] = [];
  for (const { turn_number, user_message_id, user_input, tool_calls, narrative, response } of v1Turns) {
    const calls = tool_calls.map((call, index) => ({
      id: call.call_id || `v1_${turn_number}_${index}`,
      name: call.name,
      argumentsText: '{}',
      result: { text: call.error ?? call.result ?? call.result_preview ?? '', isError: call.has_error },
    }));
    if (user_message_id !== undefined || turns.length === 0) turns.push({ user: user_input, steps: [] });
    if (calls.length > 0) turns.at(-1)?.steps.push(plainStep(narrative ?? '', calls));
    if (response !== null) turns.at(-1)?.steps.push(plainStep(response));
  }
  return turns;
}
