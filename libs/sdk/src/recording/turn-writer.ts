import { firstBytes } from '@threadlog/events';
import type { Outbox } from './outbox';
import type { RecordedTool, RecordedUsage } from './types';

export interface WrittenRun {
  executionId?: string;
  nodeId?: string;
  provider?: string;
  model?: string;
  iteration?: number;
  timestamp?: number;
}

export type LoopEvent = WrittenRun &
  (
    | { type: 'chunk'; chunk: string; reasoning?: boolean }
    | { type: 'tool_start' | 'tool_end' | 'tool_error'; tool: Partial<RecordedTool> }
    | { type: 'usage'; usage: RecordedUsage }
    | {
        type: 'ActionFailed';
        data: { call_id: string; action_name: string; reason: 'denied'; error: string };
      }
    | { type: 'pause' }
    | { type: 'done'; finishReason?: string }
    | { type: 'error'; error: unknown }
    | { type: 'ThreadStopped' }
  );

/** Under the gateway's limit for a request. */
const MAX_RESULT_BYTES = 13 * 1024 * 1024;
/** It fits however many of its characters JSON escapes. */
const CUT_RESULT_BYTES = 2 * 1024 * 1024;

/** Shows chunks live as they come, and holds their text until its step ends, so that it is stored as one. */
export class TurnWriter {
  private readonly unstored = new Map<
    string | undefined,
    { run: WrittenRun; text: string; reasoning: string }
  >();

  constructor(
    private readonly outbox: Outbox,
    private readonly defaults: WrittenRun,
  ) {}

  write(event: LoopEvent): void {
    const isResult = ['tool_end', 'tool_error', 'ActionFailed'].includes(event.type);
    this.outbox.add(() => this.toWire({ ...this.defaults, timestamp: Date.now(), ...event }), { isResult });
  }

  private toWire(event: LoopEvent): object[] {
    const { executionId } = event;
    if (event.type === 'chunk') {
      const held = this.unstored.get(executionId) ?? { run: event, text: '', reasoning: '' };
      const kind = event.reasoning ? 'reasoning' : 'text';
      const offset = held[kind].length;
      this.unstored.set(executionId, { ...held, [kind]: held[kind] + event.chunk });
      return [{ ...event, offset }];
    }
    const isEnd = ['done', 'error', 'ThreadStopped', 'pause'].includes(event.type);
    const runs = isEnd ? [...this.unstored.keys()] : [executionId];
    return [...runs.flatMap((id) => this.takeText(id)), plain(event)];
  }

  private takeText(executionId: string | undefined): object[] {
    const held = this.unstored.get(executionId);
    if (!held) return [];
    this.unstored.delete(executionId);
    return [
      { ...held.run, type: 'chunk', chunk: held.reasoning, reasoning: true, shown: true },
      { ...held.run, type: 'chunk', chunk: held.text, reasoning: false, shown: true },
    ];
  }
}

function plain(event: LoopEvent): object {
  if (event.type === 'error') return { ...event, error: messageOf(event.error) };
  if (!('tool' in event)) return event;
  const { toolResult, toolError } = event.tool;
  return {
    ...event,
    tool: { ...event.tool, toolResult: sendable(toolResult), toolError: messageOf(toolError) },
  };
}

/** JSON would make an Error an empty object. */
const messageOf = (error: unknown) => (error instanceof Error ? error.message : error);

function sendable(result: unknown): string | undefined {
  if (result === undefined) return undefined;
  const text = typeof result === 'string' ? result : JSON.stringify(result);
  if (Buffer.byteLength(JSON.stringify(text)) <= MAX_RESULT_BYTES) return text;
  const note = `[Truncated: this is only the beginning of an output of ${Buffer.byteLength(text)} bytes]`;
  return `${firstBytes(text, CUT_RESULT_BYTES)}\n${note}`;
}
