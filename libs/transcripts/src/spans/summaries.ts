import type { ModelCall, Thread } from './threads';

/** An agent's span says again what the calls beneath it said. It adds only a question or a last reply that they lack. */
export function addSummary(summary: ModelCall, threadsOfTrace: Thread[]): void {
  const gistsIn = ({ lines }: Thread) => new Set(lines.flatMap(({ said }) => said.gists));
  const known = threadsOfTrace.map(gistsIn);
  const isNew = ({ gists }: { gists: string[] }) => gists.some((gist) => !known.some((set) => set.has(gist)));
  const question = summary.input.at(-1)?.gists[0] ?? '';
  const thread = threadsOfTrace[known.findIndex((set) => set.has(question))] ?? threadsOfTrace[0];
  if (!thread) return;
  thread.calls.unshift(summary);

  const first = thread.lines.findIndex(({ call }) => call.trace === summary.trace);
  const lacksQuestion = thread.lines[first]?.isOutput === true;
  const questions = summary.input.filter(isNew);
  if (lacksQuestion)
    thread.lines.splice(first, 0, ...questions.map((said) => ({ said, call: summary, isOutput: false })));

  const at = thread.lines.findLastIndex(({ call }) => call.trace === summary.trace);
  const last = thread.lines[at]?.said;
  const hasReply = last?.role === 'assistant' && last.calls.length === 0;
  const replies = summary.output.filter(isNew);
  if (!hasReply)
    thread.lines.splice(at + 1, 0, ...replies.map((said) => ({ said, call: summary, isOutput: true })));
  if ((!lacksQuestion && questions.length > 0) || (hasReply && replies.length > 0)) {
    thread.warnings.add("An agent's span has text that no call to a model has. It is not read.");
  }
}
