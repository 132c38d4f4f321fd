import { z } from 'zod';
import { envelope, eventDefinitions } from '@threadlog/events';
import type { ThreadlogEvent } from '@threadlog/events';
import {
  count,
  finishReason,
  flag,
  id,
  known_cost_usd,
  listOf,
  modelWait,
  resolution,
  spend,
  text,
  time,
  toolType,
  waitKind,
} from './fields';
import { Accepted, Feedback, File, ListedGate, PendingGate, Thread, Turn } from './v1-replies';

const assistantRow = id.nullable().describe("The assistant row's id; null unless the turn completed.");

/** End users get none, and nor does anything that was imported, recorded, or written before configs had one. */
const release = text.optional();

/** End users get none. */
const verdict = (hook: string) =>
  text.optional().describe(`What the agent's \`${hook}\` did, unless it let it pass.`);

export const Decision = z.object({
  resolution,
  resolved_by: text.nullable().describe('Null if the gate expired or was outdated, or its thread failed.'),
  outdated: text.optional().describe('It could not be approved, since its tool had changed in this way.'),
  reason: text
    .optional()
    .describe('An end user gets it only if it is their own, or they are one of the approvers.'),
  asked_parameters: text.optional().describe("The gate's arguments as JSON, if they were edited."),
  edited_parameters: text.optional().describe('What they were changed to.'),
});

export const Gate = ListedGate.extend({ decision: Decision.optional().describe('Absent while it is open.') });

export const AlwaysAllowed = z.object({
  gate_id: id.describe('The gate at which it was given.'),
  agent: text,
  tool_name: text,
  allowed_by: text.nullable(),
});

export const ToolStep = z.object({
  name: text.describe('The first sleep is `sleep#1`.'),
  status: z
    .enum(['running', 'sleeping', 'succeeded', 'failed', 'unknown', 'cancelled'])
    .describe(
      '`unknown`: it may or may not have taken effect. `cancelled`: a sleep that outlasted its call.',
    ),
  attempts: count,
  started_at: time,
  ended_at: time.nullable(),
  sleeps_until: time.optional(),
  error: text.optional().describe('Its first KiB.'),
});

const call = z.object({
  id,
  call_id: text,
  execution_id: id.describe('The run of the agent that made the call.'),
  agent_id: text,
  tool_type: toolType,
  tool_name: text,
  server_name: text.nullable(),
  input_params: z.unknown().describe('What the tool gets: as its schema read them, and with any edit.'),
  input_text: text.optional().describe('The same as JSON text, if `input_params` has a number rounded.'),
  output_result: text.nullable(),
  output_parsed: z
    .unknown()
    .optional()
    .describe(
      'The same, parsed, if it is JSON of up to 1 MiB, is whole, and has no number that parsing rounds.',
    ),
  output_truncated: flag.describe(
    '`output_result` is only the beginning. Ask for the one execution to get the whole.',
  ),
  files: z
    .array(File)
    .optional()
    .describe('The images and other files in its result, and the downloads that it gave.'),
  steps: z.array(ToolStep).optional().describe('Those of a durable tool, in the order of their start.'),
  error_message: text.nullable(),
  failure_reason: eventDefinitions.ActionFailed.shape.reason.nullable(),
  iteration: count,
  started_at: time.nullable().describe('Null for a call that never ran.'),
  untimed: flag.optional().describe('It was imported from a transcript, so its times are not real.'),
  copied: flag.optional().describe('A fork has copied it. It ran in another conversation.'),
  answered_by: text.optional().describe('The user who gave its result, if it was a question to them.'),
  on_call: verdict('onCall'),
  on_result: verdict('onResult'),
});

export const ToolExecution = call.extend({
  conversation_id: id,
  conversation_title: text.optional(),
  user_id: text.optional().describe("The conversation's owner."),
  tenant: text.optional(),
  turn_id: id,
  release: release.describe('That of the step that asked for it.'),
  message_id: assistantRow,
  success: flag,
  duration_ms: count,
  created_at: time.describe('When it ended.'),
});

export const CallState = call.extend({
  status: z
    .enum(['waiting', 'paused', 'running', 'succeeded', 'failed'])
    .describe(
      '`waiting`: asked for and not started. `paused`: at a gate, asleep, or with `wait`, awaiting its result.',
    ),
  wait: waitKind.optional().describe('Who must supply its result, while it waits for that.'),
  expires_at: time.optional().describe('When that wait ends.'),
  sleeps_until: time.optional().describe('Set while its durable tool sleeps.'),
  duration_ms: count.nullable(),
  ended_at: time.nullable(),
  decision: Decision.omit({ edited_parameters: true, outdated: true })
    .optional()
    .describe('How its gate closed, if it had one.'),
});

export const AgentStep = z.object({
  id,
  message_id: assistantRow,
  execution_id: id,
  agent_name: text,
  step_order: count,
  tool_call: z.unknown().describe("The member's structured output."),
  prediction: text.nullable().describe('Its text output, or what it had written when it was cut short.'),
  created_at: time,
});

export const ModelStep = z.object({
  id,
  release: release.describe("It differs from its turn's after a takeover by an engine with another config."),
  ...eventDefinitions.StepCompleted.pick({
    execution_id: true,
    agent: true,
    iteration: true,
    provider: true,
    model: true,
  }).shape,
  remark: text
    .nullable()
    .describe('What the model said beside its calls, or an answer that a steer then followed.'),
  reasoning: text.nullable(),
  on_reply: verdict('onReply'),
  ...spend,
  created_at: time,
});

export const StepInstructions = ModelStep.pick({ agent: true, release: true }).extend({
  text: text.describe('Empty if the step was given none.'),
});

export const TurnState = z.object({
  id: id.describe('The `turnid` of its events, and the `message_id` that sending gave.'),
  state: z
    .enum(['queued', 'running', 'paused', 'completed', 'failed', 'stopped'])
    .describe(
      '`paused`: nothing can happen until someone answers a gate or supplies a result, or a sleep is over.',
    ),
  imported: flag.describe(
    'Read from imported v1 rows, so it has no events, and its calls no arguments or times.',
  ),
  untimed: call.shape.untimed,
  agent: text
    .nullable()
    .describe('After a handoff, the one that took the turn over. `human` if a person had it.'),
  release: release.describe('That of the config on the engine that began it.'),
  user_input: text.describe('Each steer that joined it follows after a blank line.'),
  sent_by: text.optional().describe("The admin who sent it into another user's conversation."),
  ...Turn.pick({ superseded: true, files: true, metadata: true, feedback: true, job: true, replied_by: true })
    .shape,
  ratings: z
    .array(Feedback.extend({ given_by: text, own: flag.describe('The caller gave it.') }))
    .optional()
    .describe("Each person's. Only an admin gets those of others."),
  on_message: verdict('onMessage'),
  steers: z
    .array(
      z.object({
        id,
        content: text,
        sent_by: text.optional(),
        metadata: Turn.shape.metadata,
        file_ids: z.array(id).optional().describe("Those of the turn's `files` that came with it."),
        iteration: count.describe('The first step that had it.'),
      }),
    )
    .optional()
    .describe('The messages that joined it.'),
  response: text.nullable().describe('The reply, or the partial text of a turn that failed or was stopped.'),
  finish_reason: finishReason,
  message_id: assistantRow,
  reason: text.nullable().describe('Why it failed or stopped, as a code.'),
  error: text.nullable(),
  ...spend,
  received_at: time,
  started_at: time.nullable(),
  ended_at: time.nullable(),
  executions: z.array(CallState).describe('In the order in which they were asked for.'),
  steps: z.array(
    AgentStep.extend({ call_id: text.nullable(), status: z.enum(['running', 'succeeded', 'failed']) }),
  ),
  model_steps: z.array(ModelStep),
  model_waits: z
    .array(z.object(modelWait))
    .optional()
    .describe('The steps that wait for a provider in trouble. The turn is `running` meanwhile.'),
  cut_steps: z
    .array(ModelStep.pick({ agent: true, reasoning: true }))
    .optional()
    .describe(
      'Model calls that were cut short. No provider reports those, so `usage` and `cost_usd` lack them.',
    ),
  abridged: flag
    .optional()
    .describe('It is larger than a page, so its long texts are cut. The lists have them whole.'),
});

export const RunCall = z.object({
  id: id.describe('That of its tool execution.'),
  call_id: text,
  name: text,
  agent: text.describe('The agent that asked for it.'),
  arguments: call.shape.input_params,
  ...CallState.pick({ status: true, wait: true, expires_at: true, sleeps_until: true, steps: true }).shape,
  output: text.optional(),
  error: text.optional(),
  truncated: flag
    .optional()
    .describe('`output` or `error` is only the beginning. Its tool execution has the whole.'),
  files: call.shape.files,
});

const OfferedGate = PendingGate.extend({ may_decide: ListedGate.shape.may_decide });

export const RunResult = z.object({
  thread_id: id,
  turn_id: id,
  ...TurnState.pick({ state: true, response: true, finish_reason: true, reason: true, error: true }).shape,
  output: z
    .unknown()
    .describe('The reply, parsed, if the message or its agent has an output schema. Otherwise null.'),
  assigned_to: text.optional().describe('`human`, if there is no reply because a person will write one.'),
  calls: z.array(RunCall).describe('In the order in which they were asked for.'),
  gates: z.array(OfferedGate).describe('Those that are open, oldest first.'),
});

export const Conversation = Thread.extend({
  user_id: text,
  tenant: text.optional(),
  hidden: flag.optional().describe('In a list, true if its owner has deleted it from their view.'),
  assigned_to: text.optional().describe('The agent that it was handed to, or `human`.'),
  unanswered_since: time
    .optional()
    .describe('While a person has it: when its oldest message that has no answer was received.'),
  waits_for: z
    .enum(['answer', 'job', 'sleep'])
    .optional()
    .describe('Why its turn is paused, if not at a gate. An `answer` is one to a question to its user.'),
  match: z
    .object({
      turn_id: id.optional().describe('Absent if it is in the title.'),
      before: text,
      text: text,
      after: text,
    })
    .optional()
    .describe('In a search: what was found, with the text around it.'),
});

export const Question = z.object({
  thread_id: id,
  title: text.optional(),
  call: CallState,
});

/** The replay's manual describes it. */
export const Case = z.looseObject({ version: count, input: text });

export const Forked = z.object({ thread_id: id });

export const Assigned = Conversation.pick({ assigned_to: true }).required();

export const ConversationState = z.object({
  conversation: Conversation,
  turns: z.array(TurnState).describe('Oldest first. Queued ones come last, on the first page only.'),
  gates: z.array(OfferedGate).describe('Those that are open, oldest first.'),
  always_allowed: z.array(AlwaysAllowed).optional().describe('The tools that run here without a gate.'),
  ...spend,
  known_cost_usd,
  held: flag.optional().describe('Its open turns stand still until an admin releases them.'),
  has_cut_steps: flag.optional().describe('Some turn has `cut_steps`, which the totals lack.'),
  stream_cursor: count.describe('The version that this shows. Pass it as `after` to the event stream.'),
  next_cursor: text.nullable().describe('Leads to older turns.'),
});

/** The event contract describes each type's `data`. */
export const Event = envelope.loose() as z.ZodType as z.ZodType<ThreadlogEvent>;

export const LoggedEvent = z.object({
  event: Event,
  rows: z.array(z.object({ id, role: text, content: text, created_at: time })),
});

export const Mission = z.object({
  id,
  user_id: text,
  tenant: text.optional(),
  thread_id: id.describe('The conversation that its messages go to.'),
  name: text,
  goal: text,
  cron: text.nullable(),
  timezone: text,
  agent: text.nullable(),
  tools: z.array(text).nullable(),
  status: z.enum(['active', 'paused', 'completed']),
  created_at: time,
  next_fire_at: time.nullable(),
  last_fired_at: time.nullable(),
  last_message_id: id.nullable(),
  last_error: text.nullable().describe('Why the last scheduled firing sent nothing.'),
  last_run: TurnState.pick({ state: true, error: true, ended_at: true })
    .extend({ turn_id: id })
    .optional()
    .describe('The turn of its last firing. Absent while the tables lack it.'),
  failed_runs: count.optional().describe('How many of its latest turns have failed in a row, up to 100.'),
});

export const UiMessages = z.object({
  messages: z.array(
    z.looseObject({ id: text, role: z.enum(['user', 'assistant']), parts: z.array(z.unknown()) }),
  ),
  next_cursor: text.optional().describe('Leads to older messages, if there are any.'),
});
export const ResultAccepted = Accepted.pick({ status: true });

export const Conversations = listOf(Conversation);
export const ToolExecutions = listOf(ToolExecution);
export const AgentSteps = listOf(AgentStep);
export const LoggedEvents = listOf(LoggedEvent);
export const Memory = z.object({
  id,
  text,
  conversation_id: id.describe('The conversation that made it. It goes when that is deleted.'),
  created_at: time,
});
export const Memories = listOf(Memory);
export const Questions = listOf(Question);
export const Missions = listOf(Mission);
export const Fired = Accepted.extend({ thread_id: id });
export const Receipt = z.object({
  conversation_id: id,
  turn_id: id.nullable(),
  version: count,
  appended: count,
});
export const Count = z.object({ count });
export const Me = z.object({
  user_id: text,
  admin: flag,
  end_user: flag.optional().describe('Present, with `roles`, for an end user.'),
  tenant: text.optional(),
  roles: z.array(text).optional(),
});
export const Operator = z.object({ operator: flag });
export const Agents = z.object({ names: z.array(text), default: text.nullable() });
