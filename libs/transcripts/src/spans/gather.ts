import { groupBy, partition, uniq, uniqBy } from 'es-toolkit/array';
import type { FoundConversation } from '../find-messages';
import type { Place } from '../types';
import type { SpanFacts, ToolRun } from './read-span';
import { addSummary } from './summaries';
import { systemOf, threadsOf, type Line, type ModelCall, type Thread } from './threads';
import { placeToolRuns } from './tool-runs';

export type GatheredSpans = Place & FoundConversation & { runs: ToolRun[] };

const traceKey = ({ trace, conversation }: SpanFacts) => `trace ${trace ?? conversation}`;

/** `runsAlone` has the runs of each trace that has no messages. */
export function gather<Run extends ToolRun>(
  calls: ModelCall[],
  runs: Run[],
): { threads: Thread[]; runsAlone: Run[][] } {
  const detailed = new Set(calls.filter((call) => !call.isSummary).map((call) => call.trace));
  const [summaries, sources] = partition(
    calls,
    ({ isSummary, trace }) => isSummary && trace !== undefined && detailed.has(trace),
  );
  const threads = threadsOf(sources);
  const placed = threads.flatMap((thread) =>
    uniq(thread.calls.map(traceKey)).map((key) => ({ key, thread })),
  );
  const placedByTrace = groupBy(placed, ({ key }) => key);
  const threadsBeside = (span: SpanFacts) =>
    (placedByTrace[traceKey(span)] ?? []).map(({ thread }) => thread);
  for (const summary of summaries) addSummary(summary, threadsBeside(summary));
  const runsAlone: Run[][] = [];
  for (const group of Object.values(groupBy(runs, traceKey))) {
    const beside = group.slice(0, 1).flatMap(threadsBeside);
    if (beside.length > 0) placeToolRuns(group, beside);
    else runsAlone.push(group);
  }
  return { threads, runsAlone };
}

export function conversationOf({ lines, calls, runs, warnings }: Thread): GatheredSpans[] {
  const first = lines[0]?.call ?? calls[0];
  if (!first) return [];
  const prompted = [first, ...calls].filter((call) => call.system.length > 0);
  const prompts = uniq(prompted.filter((call) => call.isSummary === first.isSummary).map(systemOf));
  const changed = prompts.length > 1 ? ['The system prompt changes between spans. The first is read.'] : [];
  const system = uniqBy(prompted[0]?.system ?? [], ({ gists }) => gists.join());
  const messages = [...system, ...lines.map(({ said }) => said)].map(({ message }) => message);
  const startsOutput = (line: Line, before?: Line) =>
    line.isOutput && !(before?.isOutput && before.call === line.call);
  const starts = lines.flatMap((line, index) =>
    startsOutput(line, lines[index - 1]) ? [system.length + index] : [],
  );
  return [
    {
      ...first.place,
      messages,
      stepStarts: new Set(starts),
      runs,
      warnings: [...warnings, ...calls.flatMap((call) => call.warnings), ...changed],
    },
  ];
}
