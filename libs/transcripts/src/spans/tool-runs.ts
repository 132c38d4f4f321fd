// The span of a tool knows what the messages may not: that it failed, the last result, or the call itself.
import { groupBy } from 'es-toolkit/array';
import { jsonText } from '../exact-json';
import type { Recorded, TranscriptCall } from '../types';
import type { ToolRun } from './read-span';
import { callGist, saidIn } from './said';
import type { Thread } from './threads';

const keysOf = (call: ToolRun | TranscriptCall) => [
  ...(call.id === '' ? [] : [`id ${call.id}`]),
  callGist(call),
  `name ${call.name}`,
];

/** Gives each run of a trace to the thread that has its call, and puts in the calls that no message has. */
export function placeToolRuns(runs: ToolRun[], threadsOfTrace: Thread[]): void {
  const trace = runs[0]?.trace;
  const lines = threadsOfTrace.flatMap((thread) =>
    thread.lines.filter(({ call }) => call.trace === trace).map((line) => ({ thread, line })),
  );
  const callers = new Map(
    lines.flatMap(({ thread, line }) => line.said.calls.flatMap(keysOf).map((key) => [key, thread] as const)),
  );
  const outputs = lines.filter(({ line }) => line.isOutput).sort((a, b) => a.line.call.end - b.line.call.end);
  for (const run of runs.toSorted((a, b) => a.start - b.start)) {
    const caller = keysOf(run)
      .map((key) => callers.get(key))
      .find(Boolean);
    const next = caller ? undefined : outputs.find(({ line }) => line.call.end >= run.start);
    const thread = caller ?? next?.thread ?? threadsOfTrace.at(-1);
    thread?.runs.push(run);
    const call = next?.line.call ?? thread?.calls.at(-1);
    if (caller || !thread || !call) continue;

    const part = { type: 'tool_call', id: run.id, name: run.name, arguments: run.argumentsText };
    const result = { type: 'tool_call_response', id: run.id, name: run.name, response: run.result ?? '' };
    if (run.result === undefined) thread.warnings.add("A tool's span has no result, which is read as empty.");
    const said = saidIn({ role: 'assistant', parts: [part, result] });
    const at = next
      ? thread.lines.indexOf(next.line)
      : thread.lines.findLastIndex((line) => line.call.trace === trace) + 1;
    thread.lines.splice(at, 0, { said, call, isOutput: false });
  }
}

export function applyToolRuns(recorded: Recorded, runs: ToolRun[]): Recorded {
  const calls = recorded.transcript.turns.flatMap((turn) => turn.steps.flatMap((step) => step.calls));
  const keyed = runs.length === 0 ? [] : calls.flatMap((call) => keysOf(call).map((key) => ({ key, call })));
  const callsByKey = groupBy(keyed, ({ key }) => key);
  const claimed = new Set<TranscriptCall>();
  const changes: string[] = [];
  // From the last, since the history may begin before the spans do.
  for (const run of runs.toReversed()) {
    const candidates =
      keysOf(run)
        .map((key) => callsByKey[key])
        .find(Boolean) ?? [];
    const call = candidates.findLast((candidate) => !claimed.has(candidate.call))?.call;
    if (!call) continue;
    claimed.add(call);
    const text = call.result?.text ?? run.result;
    const isError = run.isError || call.result?.isError === true;
    if (text === undefined || call.result?.isError === isError) continue;
    call.result = { text, isError };
    changes.push(jsonText(call));
  }
  // The conversation's id derives from its source, which must then hold all that shaped it.
  return changes.length === 0 ? recorded : { ...recorded, source: [recorded.source, changes] };
}
