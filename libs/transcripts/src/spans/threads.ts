// Each call to a model repeats the conversation so far. This joins the calls, so that each message is there once.
import { uniq } from 'es-toolkit/array';
import { sumBy } from 'es-toolkit/math';
import type { Place } from '../types';
import type { MessagesSpan, ToolRun } from './read-span';
import { digest, type Said } from './said';

export interface ModelCall extends Omit<MessagesSpan, 'system' | 'input' | 'output'> {
  place: Place;
  system: Said[];
  input: Said[];
  output: Said[];
}

/** A message, and the call in which it was first seen. */
export interface Line {
  said: Said;
  call: ModelCall;
  isOutput: boolean;
}

export interface Thread {
  lines: Line[];
  calls: ModelCall[];
  runs: ToolRun[];
  warnings: Set<string>;
}

const gistsOf = (messages: Said[]) => messages.flatMap(({ gists }) => gists);
export const systemOf = (call: ModelCall) => gistsOf(call.system).join();
const scopeOf = (call: ModelCall) => call.conversation ?? call.trace;
const isSpoken = ({ role, calls }: Said) => role !== 'tool' && calls.length === 0;
const isNextStep = ({ input }: ModelCall) => input.length === 0 || input[0]?.role === 'tool';
const repliesIn = (call: ModelCall) => sumBy(call.input, ({ role }) => Number(role === 'assistant'));

/** For each message, a hash of all that was said up to its end. */
function prefixHashes(messages: Said[]): string[] {
  let hash = '';
  return messages.map(({ gists }) => {
    for (const gist of gists) hash = digest(hash + gist);
    return hash;
  });
}

export function threadsOf(calls: ModelCall[]): Thread[] {
  const joiner = new Joiner();
  for (const call of calls.toSorted((a, b) => a.start - b.start || repliesIn(a) - repliesIn(b)))
    joiner.add(call);
  return joiner.threads;
}

interface Found {
  thread: Thread;
  call: ModelCall;
}

class Joiner {
  readonly threads: Thread[] = [];
  /** By trace or conversation, and the hash of a call. An entry holds while that call is its thread's last. */
  private readonly ends = new Map<string, Found[]>();
  private readonly seen = new Map<string, Found>();
  private readonly latestByTrace = new Map<string | undefined, Thread>();
  private readonly latestByVoice = new Map<string, Thread>();

  add(call: ModelCall): void {
    const hashes = prefixHashes([...call.input, ...call.output]);
    const [asked, whole] = [hashes[call.input.length - 1], hashes.at(-1)];
    const identity = digest(`${call.trace} ${call.conversation} ${systemOf(call)} ${whole}`);
    const original = this.seen.get(identity);
    if (original && isCopy(call, original.call)) {
      original.thread.calls.unshift(call);
      return;
    }

    const inputHashes = hashes.slice(0, call.input.length);
    const { thread, known } = this.repeated(call, inputHashes) ?? this.continued(call) ?? this.started();
    for (const said of call.input.slice(known)) thread.lines.push({ said, call, isOutput: false });
    for (const said of call.output) thread.lines.push({ said, call, isOutput: true });
    thread.calls.push(call);
    this.seen.set(identity, { thread, call });
    if (call.trace !== undefined) this.latestByTrace.set(call.trace, thread);
    if (!isWithin(call, this.latestByVoice.get(voiceOf(call)))) this.latestByVoice.set(voiceOf(call), thread);
    // Many apps keep only what was spoken for the next turn, and not the calls.
    const spoken = prefixHashes([...call.input, ...call.output].filter(isSpoken)).at(-1);
    const endings = call.output.every(isSpoken) && spoken !== undefined ? uniq([whole, spoken]) : [whole];
    for (const key of [...endings.flatMap((hash) => keysOf(call, hash)), askedKey(call, asked)]) {
      const ends = this.ends.get(key) ?? [];
      ends.push({ thread, call });
      this.ends.set(key, ends);
    }
  }

  /** The thread with whose last call this one's input begins, and how many of its messages that covers. */
  private repeated(call: ModelCall, hashes: string[]): { thread: Thread; known: number } | undefined {
    for (let known = hashes.length; known > 0; known--) {
      for (const key of keysOf(call, hashes[known - 1])) {
        const thread = this.endingAt(key);
        if (thread) return { thread, known };
      }
    }
    if (scopeOf(call) === undefined) return undefined;
    // The app may have changed the reply before it sent it back.
    for (let known = hashes.length - 1; known > 0; known--) {
      const isReplyNext = call.input[known]?.role === 'assistant';
      const thread = isReplyNext ? this.endingAt(askedKey(call, hashes[known - 1])) : undefined;
      if (!thread) continue;
      const last = thread.calls.at(-1);
      while (thread.lines.at(-1)?.isOutput && thread.lines.at(-1)?.call === last) thread.lines.pop();
      thread.warnings.add('A reply differs from its copy in the next request. The copy is read.');
      return { thread, known };
    }
    return undefined;
  }

  private endingAt(key: string): Thread | undefined {
    const ends = this.ends.get(key) ?? [];
    for (let end = ends.pop(); end; end = ends.pop()) {
      if (end.thread.calls.at(-1) === end.call) return end.thread;
    }
    return undefined;
  }

  /** A request may have only the latest messages, or only the new ones when the provider keeps the history. */
  private continued(call: ModelCall): { thread: Thread; known: number } | undefined {
    const ofVoice = scopeOf(call) === undefined ? undefined : this.latestByVoice.get(voiceOf(call));
    // A step that sends only results may lack the system prompt, and name the last response as its conversation.
    const thread =
      ofVoice ?? (call.input[0]?.role === 'tool' ? this.latestByTrace.get(call.trace) : undefined);
    if (!thread || isWithin(call, thread)) return undefined;
    if (isNextStep(call)) return { thread, known: 0 };
    if (repliesIn(call) > 0) {
      const known = retold(thread, call.input);
      return known > 0 ? { thread, known } : undefined;
    }
    const last = thread.calls.at(-1);
    const isInSameTrace = call.trace !== undefined && last?.trace === call.trace;
    if (call.conversation === undefined) {
      const asksAgain = isInSameTrace && gistsOf(last.input).join() === gistsOf(call.input).join();
      return asksAgain ? { thread, known: call.input.length } : undefined;
    }
    const isAskedByTool = isInSameTrace && !last.output.every(isSpoken);
    return isAskedByTool ? undefined : { thread, known: 0 };
  }

  private started(): { thread: Thread; known: number } {
    const thread: Thread = { lines: [], calls: [], runs: [], warnings: new Set() };
    this.threads.push(thread);
    return { thread, known: 0 };
  }
}

/** Two instrumentations may each record one call, and an exporter may send a span twice. */
function isCopy(call: ModelCall, original: ModelCall): boolean {
  // With no times, a step that says the same as an earlier one may well be a tool that is polled.
  if (call.start === 0) return !isNextStep(call);
  return call.start === original.start || call.start < original.end;
}

/** A call that begins before another of its trace has ended is a member's work, or runs beside it. */
function isWithin(call: ModelCall, thread: Thread | undefined): boolean {
  const last = thread?.calls.at(-1);
  return last !== undefined && last !== call && last.trace === call.trace && call.start < last.end;
}

/** Agents that work within one conversation are told apart by their system prompts. */
const voiceOf = (call: ModelCall) => digest(`${scopeOf(call)} ${systemOf(call)}`);

/** The call's own trace comes first. Without a conversation's id, any trace may hold the turn before. */
const keysOf = ({ trace, conversation }: ModelCall, hash?: string) => [
  `${conversation} ${trace} ${hash}`,
  `${conversation} ${hash}`,
];

const askedKey = (call: ModelCall, hash?: string) => `asked ${scopeOf(call)} ${hash}`;

/** How many messages at the start of `input` retell the thread up to its end, with or without gaps. */
function retold({ lines }: Thread, input: Said[]): number {
  const told = gistsOf(lines.map(({ said }) => said));
  let position = 0;
  let known = 0;
  for (const [index, { gists }] of input.entries()) {
    for (const gist of gists) {
      position = told.indexOf(gist, position) + 1;
      if (position === 0) return known;
    }
    if (gists.at(-1) === told.at(-1)) known = index + 1;
  }
  return known;
}
