import type { FailureReason, ThreadlogEvent, Usage } from '@threadlog/events';
import type { PendingGate, Thread } from './types';

interface Spend {
  usage: Usage;
  /** A decimal, or null if the price of any model call in it is unknown. */
  cost_usd: string | null;
}

/** A call that has ended. */
export interface ToolExecution {
  id: string;
  conversation_id: string;
  turn_id: string;
  /** The assistant row's id; null unless the turn completed. */
  message_id: string | null;
  call_id: string;
  /** The run of the agent that made the call. */
  execution_id: string;
  agent_id: string;
  tool_type: 'local' | 'mcp';
  tool_name: string;
  server_name: string | null;
  input_params: unknown;
  output_result: string | null;
  /** `output_result` is only the beginning. `GatewayClient.execution` gives the whole. */
  output_truncated: boolean;
  success: boolean;
  error_message: string | null;
  failure_reason: FailureReason | null;
  duration_ms: number;
  iteration: number;
  /** Null for a call that never ran. */
  started_at: string | null;
  /** When it ended. */
  created_at: string;
}

/** A call at any stage. Until it ends, it has no output, error, duration or end. */
export interface CallState extends Omit<
  ToolExecution,
  'conversation_id' | 'turn_id' | 'message_id' | 'success' | 'duration_ms' | 'created_at'
> {
  /** `waiting`: asked for and not started. `paused`: at a gate. `failure_reason` says how one `failed`. */
  status: 'waiting' | 'paused' | 'running' | 'succeeded' | 'failed';
  duration_ms: number | null;
  ended_at: string | null;
}

/** One run of a member agent. */
export interface AgentStep {
  id: string;
  message_id: string | null;
  execution_id: string;
  agent_name: string;
  step_order: number;
  /** Its structured output. */
  tool_call: unknown;
  /** Its text output. */
  prediction: string | null;
  created_at: string;
}

/** One model call. */
export interface ModelStep extends Spend {
  execution_id: string;
  agent: string;
  iteration: number;
  provider: string;
  model: string;
  /** What the model said beside its calls. */
  remark: string | null;
  reasoning: string | null;
  created_at: string;
}

export interface TurnState extends Spend {
  /** The `turnid` of its events, and the `message_id` that `send` gave. */
  id: string;
  state: 'queued' | 'running' | 'paused' | 'completed' | 'failed' | 'stopped';
  /** Read from imported v1 rows, so it has no events of its own, and its calls have no arguments or times. */
  imported: boolean;
  agent: string | null;
  user_input: string;
  /** The reply, or the partial text of a turn that failed or was stopped. */
  response: string | null;
  /** The assistant row's id, once the turn has completed. */
  message_id: string | null;
  /** Why it failed or stopped, as a code and in words. */
  reason: string | null;
  error: string | null;
  received_at: string;
  started_at: string | null;
  ended_at: string | null;
  /** In the order in which they were asked for. */
  executions: CallState[];
  /** `call_id` is the call that opened the run. */
  steps: (AgentStep & { call_id: string | null; status: 'running' | 'succeeded' | 'failed' })[];
  model_steps: ModelStep[];
  /** The turn is larger than a page, so its calls' and steps' long texts are cut. The lists and the log have them whole. */
  abridged?: boolean;
}

/** A conversation at one version. `usage` and `cost_usd` are those of the whole conversation. */
export interface ConversationState extends Spend {
  conversation: Thread & { user_id: string };
  /** Oldest first. Queued ones come last, on the first page only. */
  turns: TurnState[];
  /** Those that are open, oldest first. */
  gates: PendingGate[];
  /** The version that this shows. Pass it as `after` to `live` or `events`. */
  stream_cursor: number;
  /** Leads to older turns. */
  next_cursor: string | null;
}

/** An event, and the `conversation_messages` rows that it became. */
export interface LoggedEvent {
  event: ThreadlogEvent;
  rows: { id: string; role: string; content: string; created_at: string }[];
}

interface ModelUse extends Spend {
  /** Model calls. */
  steps: number;
}

interface ToolUse {
  calls: number;
  errors: number;
}

export interface Stats {
  since: string;
  until: string | null;
  /** Durations are of the calls that ran, and null if none did. */
  tools: (ToolUse & {
    tool_name: string;
    error_rate: number;
    p50_ms: number | null;
    p95_ms: number | null;
  })[];
  models: (ModelUse & { provider: string; model: string })[];
  users: (ModelUse & { user_id: string })[];
  /** Days in UTC, such as 2026-03-01, oldest first. One on which nothing happened is left out. */
  days: (ModelUse & ToolUse & { day: string })[];
}

export interface SystemStatus {
  log: {
    events: number;
    bytes: number;
    conversations: number;
    last_sequence: number;
    /** Which limit is reached, and the remedy. Absent while there is room. */
    full?: string;
  };
  projector: { active: number; standby: number; sequence: number; lag: number; halted: string | null };
  open_gates: number;
  quarantined: { conversation_id: string; reason: string | null }[];
}
