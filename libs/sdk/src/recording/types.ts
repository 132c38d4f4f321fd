import type { FlatEvent } from '@threadlog/api/client';

export interface RecordOptions {
  /** What the user said. */
  message: string;
  /** A UUID. An id that is new starts a conversation; if absent, one is made up. */
  conversationId?: string;
  /** Default 'default'. */
  agent?: string;
  provider?: string;
  /** Its name, or an AI SDK model, which gives the provider too. */
  model?: string | { provider: string; modelId: string };
  /** The gateway. Default THREADLOG_URL, or http://127.0.0.1:3000. */
  url?: string;
  /** Default THREADLOG_TOKEN. */
  token?: string;
  /** How long to keep trying while the gateway is unavailable. Default 60,000. */
  retryForMs?: number;
  /** Hears, once, that the turn cannot be recorded. Default `console.error`. */
  onFailure?: (error: Error) => void;
}

type FlatTool = Extract<FlatEvent, { tool: unknown }>['tool'];

export interface RecordedTool extends Omit<FlatTool, 'toolError'> {
  toolError?: unknown;
}

/** Of one model call. The input includes both cache counts. */
export interface RecordedUsage {
  inputTokens?: number;
  outputTokens?: number;
  totalTokens?: number;
  cachedTokens?: number;
  cacheWriteTokens?: number;
  /** A decimal. */
  costUsd?: string;
}

/**
 * One turn of an outside loop. The callbacks need no `this`, never throw and never wait: events are sent in order
 * behind them. A returned promise resolves once all so far is in the log, and rejects if it cannot be.
 */
export interface TurnRecorder {
  readonly conversationId: string;
  /** When the recorder continues a turn that waited for approval, this becomes that turn's id. */
  readonly turnId: string;
  onChunk: (text: string) => void;
  onReasoning: (text: string) => void;
  onToolStart: (tool: RecordedTool) => void;
  onToolEnd: (tool: Omit<RecordedTool, 'toolName'> & { toolName?: string }) => void;
  onToolError: (tool: Omit<RecordedTool, 'toolName'> & { toolName?: string }) => void;
  onUsage: (usage: RecordedUsage) => void;
  onDone: () => Promise<void>;
  onError: (error: unknown) => Promise<void>;
  onAbort: () => Promise<void>;
  /** For a loop that emits flat events. */
  record: (event: FlatEvent) => void;
  /**
   * Records the `fullStream` of the AI SDK's `streamText`. With `end: false`, a success leaves the turn open.
   * So does a call that needs approval, until the stream that has its outcome is recorded.
   */
  recordStream: (fullStream: AsyncIterable<{ type: string }>, options?: { end?: boolean }) => Promise<void>;
  flush: () => Promise<void>;
}
