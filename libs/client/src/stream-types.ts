import type { Resolution, ThreadlogEvent, Usage } from '@threadlog/events';
import type { PendingGate } from './types';

/** A piece of a reply while the model writes it. It is not stored: the step's `StepCompleted` has the whole. */
export interface TextDelta {
  turn_id: string;
  execution_id: string;
  step_id: string;
  agent: string;
  provider: string;
  model: string;
  kind: 'text' | 'reasoning';
  /** A step that is tried again starts over at offset 0, and replaces what came before. */
  attempt: number;
  /** Where it goes in the step's text of this kind. Pieces sent while a client was away are missing. */
  offset: number;
  text: string;
}

/** A delta comes after the events that led to its step, and never after that step's `StepCompleted`. */
export type LiveItem =
  | {
      /** An event about a call has the id of its tool execution added. */
      event: ThreadlogEvent & { toolexecutionid?: string };
    }
  | { delta: TextDelta };

/** A frame of v1's stream. */
export type ChatFrame = { thread_id: string } & (
  | { type: 'thinking' | 'status' | 'error'; message: string }
  | { type: 'stream_chunk' | 'response'; content: string }
  | { type: 'tool_started'; name: string; call_id: string }
  | {
      type: 'tool_completed';
      name: string;
      success: boolean;
      error?: string;
      call_id: string;
      duration_ms: number;
    }
  | { type: 'tool_result'; name: string; preview: string; call_id: string }
  | ({ type: 'approval_needed'; allow_always: boolean } & Pick<
      PendingGate,
      'request_id' | 'tool_name' | 'description' | 'parameters'
    >)
  | ({ type: 'gate_required' } & PendingGate)
  | {
      type: 'gate_resolved';
      request_id: string;
      gate_name: string;
      tool_name: string;
      resolution: Resolution;
      message: string;
    }
);

/** A frame of the agent-step protocol, where a step is one run of a member agent. */
export type AgentStepFrame =
  | { type: 'connected'; data: Record<string, never> }
  | { type: 'agent_step_start'; data: { agent_name: string; step_id: string; timestamp: string } }
  | { type: 'agent_step_content'; data: { step_id: string; content_chunk: string } }
  | {
      type: 'agent_step_complete';
      data: { step_id: string; agent_name: string; content: string; is_structured: boolean };
    }
  | { type: 'content'; data: { content: string } }
  | {
      type: 'complete';
      data: {
        message: { id: string; conversation_id: string; role: 'assistant'; content: string };
        metadata: { turn_id: string; usage: Usage; cost_usd: string | null };
      };
    }
  | { type: 'error'; data: { error: string } };

interface FlatTool {
  toolCallId: string;
  /** Its id among the tool executions. */
  toolExecutionId?: string;
  toolName: string;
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
  /** Empty until the run's model has said something. */
  provider: string;
  model: string;
} & (
  | { type: 'chunk'; chunk: string }
  | { type: 'tool_start' | 'tool_end' | 'tool_error'; tool: FlatTool }
  | {
      type: 'usage';
      usage: { inputTokens: number; outputTokens: number; totalTokens: number; cachedTokens: number };
    }
  | { type: 'done' }
  | { type: 'error'; error: string }
);
