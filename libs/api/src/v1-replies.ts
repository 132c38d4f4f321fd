import { z } from 'zod';
import { count, finishReason, flag, id, jsonObject, listOf, text, time } from './fields';

export const Thread = z.object({
  id,
  state: z.enum(['Idle', 'Processing', 'AwaitingApproval', 'Interrupted']),
  turn_count: count,
  created_at: time,
  updated_at: time,
  title: text.optional(),
  thread_type: text.optional(),
  channel: text.optional(),
});

export const PendingGate = z.object({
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
  approvers: z
    .array(text)
    .optional()
    .describe("It waits for someone with one of these roles, and not for the conversation's owner."),
  already_ran: text
    .optional()
    .describe('Set if the same call ran in a superseded turn: `succeeded`, `failed` or `unknown`.'),
});

export const ListedGate = PendingGate.extend({
  may_decide: flag.optional().describe('For a gate with approvers: whether the caller may answer it.'),
  user_id: text.optional().describe('Who asks.'),
  tenant: text.optional(),
  title: text.optional().describe("The conversation's, for a caller who may see that."),
  messages: z
    .array(z.object({ role: z.enum(['user', 'assistant']), content: text }))
    .optional()
    .describe(
      'For a gate with approvers: the last turns up to the one that waits, oldest first, with long texts cut.',
    ),
});

const turnStart = z.object({
  turn_number: count,
  user_message_id: id.optional(),
  state: z.enum(['Completed', 'Failed', 'Processing', 'Interrupted']),
  user_input: text,
  started_at: time,
});

export const ToolCall = z
  .object({ name: text, has_result: flag, has_error: flag })
  .extend(
    z.object({ call_id: text, result_preview: text, result: text, error: text, rationale: text }).partial()
      .shape,
  );

export const File = z.object({
  id,
  media_type: text,
  filename: text.optional(),
  bytes: count,
  url: text.describe('The path that gives its bytes.'),
});

export const Feedback = z.object({ score: z.literal([1, -1]), comment: text.optional() });

export const Turn = turnStart.extend({
  job: z
    .object({ call_id: text, tool_name: text, outcome: text })
    .optional()
    .describe('No person wrote `user_input`: it tells how this background job has ended.'),
  replied_by: text.optional().describe('The person who wrote `response`.'),
  superseded: flag.optional().describe('True once an edit has replaced it, or a turn before it.'),
  files: z.array(File).optional().describe('Those of its message.'),
  metadata: jsonObject.optional().describe('That of its message.'),
  feedback: Feedback.optional().describe("The caller's own rating. An admin who has none gets the owner's."),
  response: text.nullable(),
  finish_reason: finishReason,
  completed_at: time.nullable(),
  tool_calls: z.array(ToolCall),
  generated_images: z
    .array(z.object({ event_id: text, data_url: text.optional(), path: text.optional() }))
    .optional(),
  narrative: text.optional(),
});

export const ThreadList = z.object({
  assistant_thread: Thread.nullable(),
  threads: z.array(Thread),
  active_thread: id.nullable(),
});

export const HistoryPage = z.object({
  thread_id: id,
  turns: z.array(Turn),
  has_more: flag,
  oldest_timestamp: time.optional(),
  pending_gate: PendingGate.optional(),
  in_progress: turnStart.optional(),
});

export const PendingGates = listOf(ListedGate);
export const Accepted = z.object({ message_id: id, status: z.literal('accepted') });
export const Resolved = z.object({ success: z.literal(true), message: text });
export const Stopped = z.object({ stopped: flag });
export const Profile = z.object({ id: text, display_name: text, role: z.enum(['admin', 'member']) });
