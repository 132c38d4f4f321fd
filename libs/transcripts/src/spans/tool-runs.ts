// The span of a tool knows what the messages may not: that it failed, the last result, or the call itself.
import { groupBy, uniqBy } from 'es-toolkit/array';
import { jsonText } from '../exact-json';
import type { Recorded } from '../types';
import type { ToolRun } from './read-span';
import { callGist, saidIn } from './said';
import type { Thread } from './threads';

type Called = Pick<ToolRun, 'id' | 'name' | 'argumentsText'>;

/** From the surest sign to the weakest. */
const SIGNS: ((called: Called) => string)[] = [({ id }) => id, callGist, ({ name }) => name];

/** Each call goes to one run at most. From the last, since the history may begin before the spans do. */
function paired<Call extends Called>(runs: ToolRun[], calls: Call[]): Map<ToolRun, Call> {
  const pairs = new Map<ToolRun, Call>();
  for (const signOf of SIGNS) {
    if (pairs.size === runs.length) break;
    const taken = new Set(pairs.values());
    const free = groupBy(
      calls.filter((call) => !taken.has(call)),
      (call) => `sign ${signOf(call)}`,
    );
    for (const run of runs.toReversed().filter((each) => !pairs.has(each) && signOf(each) !== '')) {
      const call = free[`sign ${signOf(run)}`]?.pop();
      if (call) pairs.set(run, call);
    }
  }
  return pairs;
}

/** Gives each run of a trace to the thread that has its call, and puts in the calls that no message has. */
export function placeToolRuns(exported: ToolRun[], threadsOfTrace: Thread[]): void {
  // An exporter may send a span twice.
  const distinct = uniqBy(exported, (run) =>
    run.start === 0 ? run : `${run.start} ${run.id} ${callGist(run)}`,
  );
  const runs = distinct.sort((a, b) => a.start - b.start);
  const trace = runs[0]?.trace;
  const lines = threadsOfTrace.flatMap((thread) =>
    thread.lines.filter(({ call }) => call.trace === trace).map((line) => ({ thread, line })),
  );
  const callers = paired(
    runs,
    lines.flatMap(({ thread, line }) => line.said.calls.map((call) => ({ ...call, thread }))),
  );
  const outputs = lines.filter(({ line }) => line.isOutput).sort((a, b) => a.line.call.end - b.line.call.end);
  for (const run of runs) {
    const caller = callers.get(run)?.thread;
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
  const changes: string[] = [];
  for (const [run, call] of paired(runs, calls)) {
    const text = call.result?.text ?? run.result;
    const isError = run.isError || call.result?.isError === true;
    if (text === undefined || call.result?.isError === isError) continue;
    call.result = { text, isError };
    changes.push(jsonText(call));
  }
  // The conversation's id derives from its source, which must then hold all that shaped it.
  return changes.length === 0 ? recorded : { ...recorded, source: [recorded.source, changes] };
}
