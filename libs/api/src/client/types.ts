import type { Shape } from '../index';
import type { TextDelta, ThreadlogEvent } from '@threadlog/events';

export type Thread = Shape<'Thread'>;
export type ThreadList = Shape<'ThreadList'>;
export type ToolCall = Shape<'ToolCall'>;
export type Turn = Shape<'Turn'>;
export type PendingGate = Shape<'PendingGate'>;
export type HistoryPage = Shape<'HistoryPage'>;
/** A call that has ended. */
export type ToolExecution = Shape<'ToolExecution'>;
/** A call at any stage. Until it ends, it has no output, error, duration or end. */
export type CallState = Shape<'CallState'>;
/** One run of a member agent. */
export type AgentStep = Shape<'AgentStep'>;
/** One model call. */
export type ModelStep = Shape<'ModelStep'>;
export type TurnState = Shape<'TurnState'>;
/** A turn when it came to rest, or, with the state `queued` or `running`, when the wait for that ended. */
export type RunResult = Shape<'RunResult'>;
/** A conversation at one version. `usage` and `cost_usd` are those of the whole conversation. */
export type ConversationState = Shape<'ConversationState'>;
/** An event, and the `conversation_messages` rows that it became. */
export type LoggedEvent = Shape<'LoggedEvent'>;
export type Stats = Shape<'Stats'>;
export type SystemStatus = Shape<'SystemStatus'>;
/** A frame of v1's stream. */
export type ChatFrame = Shape<'ChatFrame'>;
/** A frame of the agent-step protocol, where a step is one run of a member agent. */
export type AgentStepFrame = Shape<'AgentStepFrame'>;
export type { TextDelta };

export interface Listing<Item> {
  items: Item[];
  next_cursor: string | null;
}

/**
 * A delta comes after the events that led to its step, and never after that step's `StepCompleted`.
 * An event about a call has the id of its tool execution added.
 */
export type LiveItem = { event: ThreadlogEvent & { toolexecutionid?: string } } | { delta: TextDelta };

interface FlatTool {
  /** As the provider gave it. In a loop that is recorded it need not be unique. */
  toolCallId: string;
  /** Names one run of the tool. With it, the recorder always tells a repeated event from a repeated call. */
  toolExecutionId?: string;
  toolName: string;
  /** Default 'local'. */
  toolType?: 'local' | 'mcp';
  /** The MCP server's name. */
  serverName?: string;
  toolArgs?: unknown;
  toolResult?: unknown;
  toolError?: string;
}

/** The flat live view of a thread. It ends with one `done` or `error`. */
export type FlatEvent = {
  /** One run of one agent. */
  executionId: string;
  /** The agent. */
  nodeId: string;
  /** Milliseconds since 1970. */
  timestamp: number;
  /** Empty where the log does not name them. */
  provider: string;
  model: string;
} & (
  | { type: 'chunk'; chunk: string }
  | { type: 'tool_start' | 'tool_end' | 'tool_error'; tool: FlatTool }
  | {
      type: 'usage';
      usage: { inputTokens: number; outputTokens: number; totalTokens: number; cachedTokens: number };
    }
  /** `finishReason` is set if the answer was cut off. */
  | { type: 'done'; finishReason?: 'length' | 'content-filter' }
  | { type: 'error'; error: string }
);
