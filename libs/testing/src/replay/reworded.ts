// A model rarely words a member's task the same way twice, so such a call is paired by the likeness of its task.
import { groupBy, sortBy } from 'es-toolkit/array';
import type { RequestedCall } from '@threadlog/events';
import { argumentsOf, isObject, sortedJson } from '@threadlog/turn';
import type { RecordedCall } from './match-calls';

const LONGEST_COMPARED = 4000;
const segmenter = new Intl.Segmenter(undefined, { granularity: 'word' });

export interface Rewording {
  call: RequestedCall;
  twin: RecordedCall;
  /** The two tasks. */
  before: string;
  after: string;
}

interface Task {
  text: string;
  words: Set<string>;
  /** Equal for calls that differ in nothing but their task. */
  key: string;
}

/** `calls` are a step's calls to members, of which none has an equal among `recorded`. */
export function pairReworded(
  recorded: readonly RecordedCall[],
  calls: readonly RequestedCall[],
  read: (call: RequestedCall) => RequestedCall,
): Rewording[] {
  if (calls.length === 0) return [];
  const asked = calls.flatMap((call) => tasksIn(read(call)).map((task) => ({ call, task })));
  const runs = recorded
    .filter(({ action }) => action.memberExecutionId)
    .flatMap((twin) => tasksIn(read(twin.asked)).map((task) => ({ twin, task })));

  const pairs = Object.entries(groupBy(asked, ({ task }) => task.key)).flatMap(([key, group]) => {
    const namesakes = runs.filter(({ task }) => task.key === key);
    // Runs of later steps are left for later calls, however alike their tasks are.
    const lastStep = namesakes[group.length - 1]?.twin.action.iteration ?? Infinity;
    const due = namesakes.filter(({ twin }) => twin.action.iteration <= lastStep);
    return group.flatMap(({ call, task }) =>
      due.map(({ twin, task: old }) => ({
        rewording: { call, twin, before: old.text, after: task.text },
        likeness: likenessOf(old.words, task.words),
      })),
    );
  });
  const taken = new Set<RequestedCall | RecordedCall>();
  const chosen: Rewording[] = [];
  for (const { rewording } of sortBy(pairs, [({ likeness }) => -likeness])) {
    if (taken.has(rewording.call) || taken.has(rewording.twin)) continue;
    taken.add(rewording.call).add(rewording.twin);
    chosen.push(rewording);
  }
  return chosen;
}

/** None, if a member would refuse the call. */
function tasksIn({ action_name, arguments_text: askedText }: RequestedCall): Task[] {
  const args = argumentsOf({ askedText });
  if (!isObject(args)) return [];
  const { task: text, ...others } = args;
  if (typeof text !== 'string' || text === '') return [];
  const segments = [...segmenter.segment(text.slice(0, LONGEST_COMPARED).toLowerCase())];
  const words = new Set(segments.filter(({ isWordLike }) => isWordLike).map(({ segment }) => segment));
  return [{ text, words, key: sortedJson([action_name, others]) }];
}

/** The share of their words that both have. */
function likenessOf(a: Set<string>, b: Set<string>): number {
  const shared = [...a].filter((word) => b.has(word)).length;
  return shared / Math.max(1, a.size + b.size - shared);
}
