import { isImported, isKnownEvent } from '@threadlog/events';
import type { Envelope, Reasoning, StoredFile, ThreadlogEvent } from '@threadlog/events';
import { buildTurns } from '../v1';
import type { V1Turn } from '../v1';
import type {
  Transcript,
  TranscriptCall,
  TranscriptFile,
  TranscriptStep,
  TranscriptTurn,
} from '@threadlog/transcripts';
import {
  argumentsTextOf,
  cutOf,
  supersededIn,
  textOfResult,
  TurnFollower,
  withClosingText,
} from '@threadlog/turn';
import type { CallResult } from '@threadlog/turn';
import type { WholeFile } from './read-whole';

/**
 * What a conversation's own agent sees: a member's run is its call and result, and superseded turns and withdrawn
 * messages are left out. A steer is a user's message at the place where it joined. Outputs and files must be whole.
 */
export function eventsToTranscript(logged: readonly Envelope[]): Transcript {
  const events = logged.filter(isKnownEvent);
  const threads = new Map<string, ThreadlogEvent[]>();
  const superseded = supersededIn(events);
  for (const event of events) {
    const turnId = event.turnid ?? event.id;
    if (event.type === 'MessageReceived' && !superseded.has(turnId)) threads.set(turnId, []);
    if (event.type === 'MessageWithdrawn') threads.delete(turnId);
    if (event.type === 'MessageJoined') threads.delete(event.data.message_id);
    threads.get(turnId)?.push(event);
  }
  const startOf = (thread: ThreadlogEvent[]) =>
    thread.find(({ type }) => type === 'ThreadStarted')?.version ?? Number.MAX_SAFE_INTEGER;
  const v1Rows = events.flatMap((event) =>
    event.type === 'V1RowImported' && !superseded.has(event.data.id) ? event.data : [],
  );
  const turns = fromV1Turns(buildTurns(v1Rows));
  for (const thread of [...threads.values()].sort((a, b) => startOf(a) - startOf(b))) {
    const parts = toTurns(thread);
    const answered = isReply(thread) ? turns.at(-1) : undefined;
    if (answered) answered.steps.push(...parts.flatMap(({ steps }) => steps));
    else turns.push(...parts);
  }
  const system = events[0]?.type === 'ConversationStarted' ? events[0].data.system_prompt : undefined;
  return { ...(system !== undefined && { system }), turns };
}

const plainStep = (text: string, calls: TranscriptCall[] = []): TranscriptStep => ({
  text,
  reasoning: [],
  calls,
});

/** A person's reply has no message of its own. */
const isReply = ([first]: ThreadlogEvent[]) =>
  first?.type === 'MessageReceived' && first.data.reply !== undefined;

/** One for the thread's message, and one for each steer. */
function toTurns(thread: ThreadlogEvent[]): TranscriptTurn[] {
  const follower = new TurnFollower();
  const turns: TranscriptTurn[] = [];
  let message: { content: string; files?: StoredFile[] } =
    thread[0]?.type === 'MessageReceived' ? thread[0].data : { content: '' };
  let steps: (TranscriptStep & { output_json?: string })[] = [];
  const results = new Map<string, TranscriptCall['result']>();
  const changes = thread.flatMap((event) => follower.next({ event }));
  for (const change of changes) {
    if (change.type === 'call_ended') results.set(change.call.id, resultOf(change.result));
  }
  const { calls, ending } = follower.turn;
  for (const change of changes.filter((change) => !('run' in change) || follower.isOwn(change.run))) {
    if (change.type === 'steered') {
      turns.push({ user: message.content, ...filesOf(message), steps });
      message = change.steer;
      steps = [];
    } else if (change.type === 'step_completed') {
      const { text, reasoning, output_json, finish_reason } = change.step;
      const said = reasoning
        .map(fromReasoning)
        .filter((part) => part.text || part.signature || part.redacted);
      steps.push({ text, reasoning: said, calls: [], output_json, cutBy: cutOf(finish_reason) });
    } else if (change.type === 'call_asked') {
      const { id, name } = change.call;
      const argumentsText = argumentsTextOf(calls.get(id, change.call));
      if (steps.length === 0) steps.push(plainStep(''));
      steps.at(-1)?.calls.push({ id, name, argumentsText, result: results.get(id) });
    }
  }
  const closed = [...withClosingText(steps, ending?.text, plainStep)];
  return [...turns, { user: message.content, ...filesOf(message), steps: closed }];
}

function filesOf(data: object & { files?: StoredFile[] }): { files?: TranscriptFile[] } {
  const files = (data.files as WholeFile[] | undefined)?.map(
    ({ media_type, filename, charset, data_base64 }) => ({
      mediaType: media_type,
      filename,
      base64: data_base64,
      text: charset && new TextDecoder(charset).decode(Buffer.from(data_base64, 'base64')),
    }),
  );
  return files ? { files } : {};
}

function resultOf(result: CallResult): TranscriptCall['result'] {
  const isError = result.type === 'ActionFailed';
  // A call that came without a result leaves without one.
  const hadNone = isError && isImported(result) && result.data.reason === 'outcome_unknown';
  return hadNone ? undefined : { text: textOfResult(result), isError, ...filesOf(result.data) };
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
