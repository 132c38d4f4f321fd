import { deriveId, IMPORTED_AGENT, NO_USAGE, uniqueCallId } from '@threadlog/events';
import type { CallFields, Draft, Reasoning } from '@threadlog/events';
import type { Redact } from '@threadlog/redaction';
import type { Recorded, TranscriptCall, TranscriptStep, TranscriptTurn } from '@threadlog/transcripts';
import { asParagraphs, exactInputOf, parseArguments } from '@threadlog/turn';
import type { Incoming } from './incoming';
import { identify } from './transcript-ids';

const UNKNOWN_TOTALS = { usage: NO_USAGE, cost_usd: null };

/** Outputs are whole here. Whoever appends the drafts moves the large ones to the object store. */
export function fromTranscript(recorded: Recorded, userId: string, place: string): Incoming {
  const { transcript } = recorded;
  const { id, ...identity } = identify(recorded, userId);
  const started = { thread_type: 'thread', system_prompt: transcript.system };
  const callIds = new Set<string>();
  const drafts: Draft[] = [
    { type: 'ConversationStarted', data: started },
    ...transcript.turns.flatMap((turn, index) => turnDrafts(turn, deriveId(id, 'turn', index), callIds)),
  ];
  const turns = transcript.turns.length;
  return { id, ...identity, userId, place, drafts, turns, toolCalls: callIds.size };
}

/** The id stays that of the transcript as it was, so an import finds an earlier one however that was redacted. */
export function withRedactedResults(incoming: Incoming, redact: Redact): Incoming {
  const drafts = incoming.drafts.map((draft): Draft => {
    if (draft.type === 'ActionExecuted')
      return { ...draft, data: { ...draft.data, output: redact(draft.data.output) } };
    if (draft.type === 'ActionFailed')
      return { ...draft, data: { ...draft.data, error: redact(draft.data.error) } };
    return draft;
  });
  return { ...incoming, drafts };
}

/** `external`, and a thread that names no engine, keep every engine away from it. */
function turnDrafts({ user, steps }: TranscriptTurn, turnid: string, callIds: Set<string>): Draft[] {
  const execution_id = deriveId(turnid, 'run');
  const closing = steps.slice(steps.findLastIndex(({ calls }) => calls.length > 0) + 1);
  const response = asParagraphs(closing);
  return [
    { type: 'MessageReceived', turnid, data: { content: user, external: true } },
    { type: 'ThreadStarted', turnid, data: { agent: IMPORTED_AGENT, execution_id } },
    ...steps.flatMap((step, index) =>
      stepDrafts(step, turnid, { execution_id, agent: IMPORTED_AGENT, iteration: index + 1 }, callIds),
    ),
    closing.at(-1)?.text
      ? {
          type: 'ThreadCompleted',
          turnid,
          data: { response, finish_reason: closing.at(-1)?.cutBy, ...UNKNOWN_TOTALS },
        }
      : { type: 'ThreadStopped', turnid, data: { reason: 'no_final_reply', ...UNKNOWN_TOTALS } },
  ];
}

type InRun = Omit<CallFields, 'call_id' | 'action_name'>;

function stepDrafts(step: TranscriptStep, turnid: string, inRun: InRun, callIds: Set<string>): Draft[] {
  const step_id = deriveId(inRun.execution_id, 'step', inRun.iteration);
  const calls = step.calls.map((call, index) => {
    const ids = uniqueCallId(call.id, (id) => callIds.has(id), `${step_id} ${index}`);
    callIds.add(ids.call_id);
    return { call, ids };
  });
  const reasoning = step.reasoning.map(toReasoning);
  const data = {
    step_id,
    ...inRun,
    // A transcript names no model, but only Anthropic signs reasoning in this way.
    provider: reasoning.some((part) => part.provider_metadata) ? 'anthropic' : 'unknown',
    model: 'unknown',
    text: step.text,
    finish_reason: step.cutBy,
    reasoning,
    calls: calls.map(({ call, ids }) => ({
      ...ids,
      action_name: call.name,
      arguments_text: call.argumentsText,
    })),
    ...UNKNOWN_TOTALS,
  };
  return [
    { type: 'StepCompleted', turnid, data },
    ...calls.flatMap(({ call, ids }) => callDrafts(call, turnid, { call_id: ids.call_id, ...inRun })),
  ];
}

/** In the fields from which the AI SDK gives a signature back to Anthropic. */
function toReasoning({ text, signature, redacted }: TranscriptStep['reasoning'][number]): Reasoning {
  if (redacted !== undefined) return { text, provider_metadata: { anthropic: { redactedData: redacted } } };
  return signature === undefined ? { text } : { text, provider_metadata: { anthropic: { signature } } };
}

function callDrafts(call: TranscriptCall, turnid: string, place: InRun & { call_id: string }): Draft[] {
  const named = { ...place, action_name: call.name };
  const ended = { ...named, duration_ms: 0 };
  const { result } = call;
  if (!result) {
    const error = 'No result was recorded for this call.';
    return [{ type: 'ActionFailed', turnid, data: { ...ended, reason: 'outcome_unknown', error } }];
  }
  const end: Draft = result.isError
    ? { type: 'ActionFailed', turnid, data: { ...ended, reason: 'error', error: result.text } }
    : { type: 'ActionExecuted', turnid, data: { ...ended, output: result.text } };
  const args = parseArguments(call.argumentsText);
  if ('problem' in args) return [end];
  const arguments_text = exactInputOf({ askedText: call.argumentsText });
  const data = { ...named, arguments: args.value, arguments_text, attempt: 1 };
  return [{ type: 'ActionStarted', turnid, data }, end];
}
