import { partition } from 'es-toolkit/array';
import { jsonText } from '../exact-json';
import { MAX_WAITING_BYTES } from '../limits';
import type { Place } from '../types';
import { conversationOf, gather, type GatheredSpans } from './gather';
import type { SpanContent, ToolRun } from './read-span';
import { digest, saidIn, type Said } from './said';
import type { ModelCall } from './threads';

/** About what a span or a message takes beside its text, and what each repetition of a message takes. */
const OVERHEAD_BYTES = 500;
const REFERENCE_BYTES = 8;
const TOOLS_ALONE = "A trace has tools' spans and none with messages, so its calls are not read.";

type Waiting = ModelCall | (ToolRun & { place: Place });
type Released = GatheredSpans | (Place & { problem: string });

/** Spans come in any order, so they wait here until the input ends or there is no more room. */
export class WaitingSpans {
  private waiting: Waiting[] = [];
  private messages = new Map<string, Said>();
  /** Often only a trace's root names its conversation. */
  private conversationsByTrace = new Map<string | undefined, string>();
  private bytes = 0;

  constructor(private readonly maxBytes = MAX_WAITING_BYTES) {}

  add(span: SpanContent, place: Place): Released[] {
    const { trace, conversation } = span;
    if (trace !== undefined && conversation !== undefined && !this.conversationsByTrace.has(trace)) {
      this.conversationsByTrace.set(trace, conversation);
      this.bytes += OVERHEAD_BYTES;
    }
    if (span.kind === 'tool') this.hold({ ...span, place });
    if (span.kind === 'messages') {
      const shared = (messages: unknown[]) => messages.map((message) => this.shared(message));
      this.hold({
        ...span,
        place,
        system: shared(span.system),
        input: shared(span.input),
        output: shared(span.output),
      });
    }
    return this.bytes > this.maxBytes ? this.makeRoom() : [];
  }

  finish(): Released[] {
    return this.release(new Set());
  }

  /** Frees at least a quarter, so that the spans are not joined again for each one that is added. */
  private makeRoom(): Released[] {
    const released: Released[][] = [];
    for (const recentShare of [1 / 2, 1 / 8, 0]) {
      const firstRecent = Math.ceil(this.waiting.length * (1 - recentShare));
      released.push(this.release(new Set(this.waiting.slice(firstRecent))));
      if (this.bytes <= this.maxBytes * 0.75) break;
    }
    return released.flat();
  }

  private hold(span: Waiting): void {
    this.waiting.push(span);
    this.bytes += OVERHEAD_BYTES;
    if (span.kind === 'tool') this.bytes += (span.argumentsText?.length ?? 0) + (span.result?.length ?? 0);
    else this.bytes += REFERENCE_BYTES * span.input.length;
  }

  /** One copy of a message serves all the spans that repeat it. */
  private shared(message: unknown): Said {
    const text = jsonText(message);
    const key = digest(text);
    const said = this.messages.get(key) ?? saidIn(message, key, text.length);
    this.keep(said);
    return said;
  }

  private keep(said: Said): void {
    if (!this.messages.has(said.key)) this.bytes += said.bytes + OVERHEAD_BYTES;
    this.messages.set(said.key, said);
  }

  /** Gives the conversations that have none of the `recent` spans, and keeps the rest. */
  private release(recent: Set<unknown>): Released[] {
    const { waiting } = this;
    for (const span of waiting) span.conversation ??= this.conversationsByTrace.get(span.trace);
    const calls = waiting.filter((span) => span.kind === 'messages');
    const runs = waiting.filter((span) => span.kind === 'tool');
    const { threads, runsAlone } = gather(calls, runs);
    const isRecent = (spans: unknown[]) => spans.some((span) => recent.has(span));
    const [open, ended] = partition(threads, (thread) => isRecent(thread.calls) || isRecent(thread.runs));
    const [early, stranded] = partition(runsAlone, isRecent);
    const kept = new Set<unknown>([
      ...open.flatMap((thread) => [...thread.calls, ...thread.runs]),
      ...early.flat(),
    ]);
    this.startOverWith(waiting.filter((span) => kept.has(span)));
    const problems = stranded.flatMap((group) =>
      group.slice(0, 1).map(({ place }) => ({ ...place, problem: TOOLS_ALONE })),
    );
    return [...ended.flatMap(conversationOf), ...problems];
  }

  private startOverWith(spans: Waiting[]): void {
    this.waiting = [];
    this.messages = new Map();
    this.conversationsByTrace = new Map();
    this.bytes = 0;
    for (const span of spans) {
      this.hold(span);
      if (span.trace && span.conversation) this.conversationsByTrace.set(span.trace, span.conversation);
      if (span.kind === 'tool') continue;
      for (const said of [...span.system, ...span.input, ...span.output]) this.keep(said);
    }
  }
}
