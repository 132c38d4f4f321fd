import type { StoredFile } from '@threadlog/events';
import { filesOf, messagesOf } from '@threadlog/runtime';
import type { Conversation, Message, Run, Thread, ToolResult } from '@threadlog/runtime';
import { argumentsOf, firstInexactNumber, isObject } from '@threadlog/turn';
import { writtenFile } from './case-files';
import { CASE_VERSION } from './case-format';
import type { CaseFile, WrittenCall, WrittenCase, WrittenStep } from './case-format';
import { hasHandedOver, recordedCalls } from './match-calls';
import type { RecordedCall } from './match-calls';
import { stepsBeforeReply } from './outline';
import { firstMessageOf } from './past-turns';
import type { RecordedTurn } from './past-turns';

type WriteFiles = (files?: readonly StoredFile[]) => CaseFile[] | undefined;
type History = NonNullable<WrittenCase['history']>;

/** What a person reads and edits comes first in it, and the history last. */
export async function caseOf(recorded: RecordedTurn): Promise<WrittenCase> {
  const { before, thread, completed } = recorded;
  const { runs } = thread;
  const message = firstMessageOf(recorded);
  const write = await fileWriter(recorded);
  return {
    version: CASE_VERSION,
    input: runs[0].input,
    files: write(message?.files),
    steps: stepsOf(thread, runs[0], write),
    reply: completed.response ?? '',
    feedback: recorded.feedback,
    ctx: {
      userId: before.owner?.userId,
      tenant: before.owner?.tenant,
      ...thread.endUser,
      page: message?.page,
      conversationId: before.id,
    },
    notes: recorded.notes?.length ? recorded.notes.map(({ id, text }) => ({ id, text })) : undefined,
    agent: recorded.agent,
    external: thread.external || undefined,
    grant: message?.tools,
    page_context: message?.page_context,
    client_tools: message?.client_tools,
    output_schema: message?.output_schema,
    firing: (Boolean(message?.mission_chain?.length) && !message?.job) || undefined,
    blocked: message?.blocked_reply !== undefined || undefined,
    found_tools: before.foundTools.isEmpty()
      ? undefined
      : before.foundTools.map((names) => [...names]).toObject(),
    context_windows: before.windows.isEmpty() ? undefined : before.windows.toObject(),
    turn_id: thread.turnId,
    time: recorded.time,
    release: recorded.release,
    model: runs[0].steps.find(({ model }) => model !== 'unknown')?.model,
    usage: completed.usage.input_tokens + completed.usage.output_tokens > 0 ? completed.usage : undefined,
    cost_usd: completed.cost_usd ?? undefined,
    history: historyOf(before, write),
  };
}

async function fileWriter({ before, thread, readBody }: RecordedTurn): Promise<WriteFiles> {
  const past = [...before.past].flatMap(({ messages }) => messages);
  const own = thread.runs.flatMap((run) => messagesOf(thread, { ...run, summary: undefined }));
  const written = new Map<StoredFile, CaseFile>();
  for (const file of [...past, ...own].flatMap(filesOf)) written.set(file, await writtenFile(file, readBody));
  return (files) => files?.flatMap((file) => written.get(file) ?? []);
}

function historyOf({ past, summaries }: Conversation, write: WriteFiles): History {
  const summary = summaries.last();
  return [...past].flatMap(({ messages }, index): History => {
    const ofTurn: History = messages.length > 0 ? messagesIn(messages, write) : [{ role: 'taken_back' }];
    return summary?.turns === index + 1 ? [...ofTurn, { role: 'summary', content: summary.summary }] : ofTurn;
  });
}

function messagesIn(turn: readonly Message[], write: WriteFiles): History {
  const results = resultsIn(turn);
  return turn.flatMap((message, index): History => {
    if (message.role === 'tool') return [];
    if (message.role === 'user') {
      const place = message.isSteer ? { steer: true } : { same_turn: index > 0 || undefined };
      return [{ role: 'user', content: message.text, files: write(message.files), ...place }];
    }
    const calls = message.calls.map(({ call_id: id, action_name: name, arguments_text: text }) => {
      const plain = plainArguments(text);
      // Some APIs are sent the very text, spaces and all.
      const args = JSON.stringify(plain) === text ? plain : text;
      return { id, name, arguments: args, ...endingOf(results.get(id), write) };
    });
    return [{ role: 'assistant', content: message.text, calls: calls.length > 0 ? calls : undefined }];
  });
}

function stepsOf(thread: Thread, run: Run, write: WriteFiles): WrittenStep[] {
  // A replay works out the notes on gates and on repeats anew. The other notes become part of the result.
  const actions = thread.actions.map((action) => ({ ...action, gate: undefined, repeats: undefined }));
  const results = resultsIn(messagesOf({ ...thread, actions }, { ...run, summary: undefined }));
  const calls = recordedCalls(thread, run, (_asker, call) => call);
  const steersBefore = (step: number) =>
    run.steers
      .filter(({ iteration }) => iteration === step)
      .map(({ content, files }) => ({ steer: content, files: write(files) }));
  const steps = run.steps.slice(0, stepsBeforeReply(run)).flatMap(({ text, iteration }, index) => {
    const own = calls
      .filter(({ action }) => action.iteration === iteration)
      .map((call) => callOf(thread, call, results.get(call.asked.call_id), write));
    return [{ text: text || undefined, calls: own }, ...steersBefore(index + 2)];
  });
  return [...steersBefore(1), ...steps];
}

function callOf(
  thread: Thread,
  { action, asked }: RecordedCall,
  shown: ToolResult | undefined,
  write: WriteFiles,
): WrittenCall {
  const { result, gate, laterArguments, memberExecutionId } = action;
  const member = thread.runs.find(({ executionId }) => executionId === memberExecutionId);
  const edited = gate?.isEdited && isObject(laterArguments) ? laterArguments : undefined;
  const output = result && 'output' in result ? result : undefined;
  return {
    id: asked.call_id,
    name: asked.action_name,
    arguments: plainArguments(asked.arguments_text),
    approval: (edited ?? gate?.reason) ? { arguments: edited, reason: gate?.reason } : undefined,
    steps: member && stepsOf(thread, member, write),
    // A member's answer is compared with the new one, so it must have no note.
    ...(member && output ? { result: output.output } : endingOf(shown, write)),
    reason: result && 'reason' in result && result.reason !== 'error' ? result.reason : undefined,
    handoff: hasHandedOver(action) ? action.handoff : undefined,
    found_tools: output?.foundTools,
    ...action.fromPage,
  };
}

function resultsIn(messages: readonly Message[]): Map<string, ToolResult> {
  const results = messages.flatMap((message) => (message.role === 'tool' ? message.results : []));
  return new Map(results.map((result) => [result.callId, result]));
}

function endingOf(shown: ToolResult | undefined, write: WriteFiles) {
  if (!shown) return {};
  return shown.isError ? { error: shown.text } : { result: shown.text, files: write(shown.files) };
}

/** A text that has a long number stays a text, which no editor or `jq` will round. */
function plainArguments(askedText: string): Record<string, unknown> | string {
  const value = argumentsOf({ askedText });
  return isObject(value) && firstInexactNumber(askedText) === undefined ? value : askedText;
}
