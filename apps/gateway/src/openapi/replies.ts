import { z } from 'zod';
import type * as Client from '@threadlog/client';
import { envelope, eventDefinitions } from '@threadlog/events';

// `satisfies` ties each schema to the client's type, and a test checks real answers against the document.

const [text, flag, count, id] = [z.string(), z.boolean(), z.int().nonnegative(), z.guid()];
const time = text.meta({ format: 'date-time' });
const listOf = <Item extends z.ZodType>(item: Item) =>
  z.object({ items: z.array(item), next_cursor: text.nullable() });
const { usage, cost_usd } = eventDefinitions.ThreadCompleted.shape;
const spend = { usage, cost_usd };

const Thread = z.object({
  id,
  state: z.enum(['Idle', 'Processing', 'AwaitingApproval', 'Interrupted']),
  turn_count: count,
  created_at: time,
  updated_at: time,
  title: text.optional(),
  thread_type: text.optional(),
  channel: text.optional(),
}) satisfies z.ZodType<Client.Thread>;

const PendingGate = z.object({
  request_id: id,
  thread_id: id,
  gate_name: text,
  tool_name: text,
  description: text,
  parameters: text.describe('JSON inside a string.'),
  resume_kind: z.object({ Approval: z.object({ allow_always: flag }) }),
  call_id: text,
  agent_chain: z.array(text),
  expires_at: time,
}) satisfies z.ZodType<Client.PendingGate>;

const turnStart = z.object({
  turn_number: count,
  user_message_id: id.optional(),
  state: z.enum(['Completed', 'Failed', 'Processing', 'Interrupted']),
  user_input: text,
  started_at: time,
});
const callTexts = z.object({
  call_id: text,
  result_preview: text,
  result: text,
  error: text,
  rationale: text,
});
const Turn = turnStart.extend({
  response: text.nullable(),
  completed_at: time.nullable(),
  tool_calls: z.array(callTexts.partial().extend({ name: text, has_result: flag, has_error: flag })),
  generated_images: z
    .array(z.object({ event_id: text, data_url: text.optional(), path: text.optional() }))
    .optional(),
  narrative: text.optional(),
}) satisfies z.ZodType<Client.Turn>;

const call = z.object({
  id,
  call_id: text,
  execution_id: id,
  agent_id: text,
  tool_type: z.enum(['local', 'mcp']),
  tool_name: text,
  server_name: text.nullable(),
  input_params: z.unknown(),
  output_result: text.nullable(),
  output_truncated: flag,
  error_message: text.nullable(),
  failure_reason: eventDefinitions.ActionFailed.shape.reason.nullable(),
  iteration: count,
  started_at: time.nullable(),
});
const ToolExecution = call.extend({
  conversation_id: id,
  turn_id: id,
  message_id: id.nullable(),
  success: flag,
  duration_ms: count,
  created_at: time,
}) satisfies z.ZodType<Client.ToolExecution>;

const AgentStep = z.object({
  id,
  message_id: id.nullable(),
  execution_id: id,
  agent_name: text,
  step_order: count,
  tool_call: z.unknown(),
  prediction: text.nullable(),
  created_at: time,
}) satisfies z.ZodType<Client.AgentStep>;

const TurnState = z.object({
  id,
  state: z.enum(['queued', 'running', 'paused', 'completed', 'failed', 'stopped']),
  imported: flag,
  agent: text.nullable(),
  user_input: text,
  response: text.nullable(),
  message_id: id.nullable(),
  reason: text.nullable(),
  error: text.nullable(),
  ...spend,
  received_at: time,
  started_at: time.nullable(),
  ended_at: time.nullable(),
  executions: z.array(
    call.extend({
      status: z.enum(['waiting', 'paused', 'running', 'succeeded', 'failed']),
      duration_ms: count.nullable(),
      ended_at: time.nullable(),
    }),
  ),
  steps: z.array(
    AgentStep.extend({ call_id: text.nullable(), status: z.enum(['running', 'succeeded', 'failed']) }),
  ),
  abridged: z.boolean().optional(),
  model_steps: z.array(
    z.object({
      execution_id: id,
      agent: text,
      iteration: count,
      provider: text,
      model: text,
      remark: text.nullable(),
      reasoning: text.nullable(),
      ...spend,
      created_at: time,
    }),
  ),
}) satisfies z.ZodType<Client.TurnState>;

const modelUse = z.object({ steps: count, ...spend });
const toolUse = { calls: count, errors: count };

export const REPLIES = {
  Accepted: z.object({ message_id: id, status: z.literal('accepted') }),
  Resolved: z.object({ success: z.literal(true), message: text }),
  Stopped: z.object({ stopped: flag }),
  Count: z.object({ count }),
  Me: z.object({ user_id: text, admin: flag }),
  Agents: z.object({ names: z.array(text), default: text.nullable() }),
  Thread,
  ThreadList: z.object({
    assistant_thread: Thread.nullable(),
    threads: z.array(Thread),
    active_thread: id.nullable(),
  }) satisfies z.ZodType<Client.ThreadList>,
  HistoryPage: z.object({
    thread_id: id,
    turns: z.array(Turn),
    has_more: flag,
    oldest_timestamp: time.optional(),
    pending_gate: PendingGate.optional(),
    in_progress: turnStart.optional(),
  }) satisfies z.ZodType<Client.HistoryPage>,
  PendingGates: listOf(PendingGate),
  ToolExecution,
  ToolExecutions: listOf(ToolExecution),
  AgentSteps: listOf(AgentStep),
  LoggedEvents: listOf(
    z.object({
      event: envelope.loose(),
      rows: z.array(z.object({ id, role: text, content: text, created_at: time })),
    }),
  ),
  ConversationState: z.object({
    conversation: Thread.extend({ user_id: text }),
    turns: z.array(TurnState),
    gates: z.array(PendingGate),
    ...spend,
    stream_cursor: count,
    next_cursor: text.nullable(),
  }) satisfies z.ZodType<Client.ConversationState>,
  Stats: z.object({
    since: time,
    until: time.nullable(),
    tools: z.array(
      z.object({
        tool_name: text,
        ...toolUse,
        error_rate: z.number(),
        p50_ms: count.nullable(),
        p95_ms: count.nullable(),
      }),
    ),
    models: z.array(modelUse.extend({ provider: text, model: text })),
    users: z.array(modelUse.extend({ user_id: text })),
    days: z.array(modelUse.extend({ day: text, ...toolUse })),
  }) satisfies z.ZodType<Client.Stats>,
  SystemStatus: z.object({
    log: z.object({
      events: count,
      bytes: count,
      conversations: count,
      last_sequence: count,
      full: text.optional(),
    }),
    projector: z.object({
      active: count,
      standby: count,
      sequence: count,
      lag: count,
      halted: text.nullable(),
    }),
    open_gates: count,
    quarantined: z.array(z.object({ conversation_id: id, reason: text.nullable() })),
  }) satisfies z.ZodType<Client.SystemStatus>,
};

export type ReplyName = keyof typeof REPLIES;
