import { z } from 'zod';
import { callProgress, textDelta } from '@threadlog/events';
import type { ThreadlogEvent } from '@threadlog/events';
import { count, finishReason, flag, id, modelWait, resolution, spend, text, time, waitKind } from './fields';
import { Event } from './replies';
import { File, PendingGate } from './v1-replies';

const chatFrame = <const Type extends string, Fields extends z.ZodRawShape>(types: Type[], fields: Fields) =>
  z.object({ type: z.literal(types), ...fields, thread_id: id });

const ofCall = { name: text, call_id: text };
const waiting = { ...ofCall, wait: waitKind, arguments: z.unknown(), expires_at: time };
const progress = { ...ofCall, value: callProgress.shape.value };
const sleeping = { ...ofCall, sleeps_until: time };
const download = { ...ofCall, file: File };
const { request_id, gate_name, tool_name, description, parameters } = PendingGate.shape;

export const ChatFrame = z.union([
  chatFrame(['thinking', 'status', 'error'], { message: text }),
  chatFrame(['stream_chunk'], { content: text }),
  chatFrame(['response'], {
    content: text,
    finish_reason: finishReason,
    replied_by: text.optional().describe('The person who wrote it.'),
  }),
  chatFrame(['tool_started'], ofCall),
  chatFrame(['tool_progress'], progress),
  chatFrame(['tool_waiting'], waiting),
  chatFrame(['tool_sleeping'], sleeping),
  chatFrame(['tool_file'], download),
  chatFrame(['tool_completed'], { ...ofCall, success: flag, error: text.optional(), duration_ms: count }),
  chatFrame(['tool_result'], { ...ofCall, preview: text }),
  chatFrame(['approval_needed'], { request_id, tool_name, description, parameters, allow_always: flag }),
  chatFrame(['gate_required'], PendingGate.shape),
  chatFrame(['gate_resolved'], { request_id, gate_name, tool_name, resolution, message: text }),
  chatFrame(['job_reported'], {
    ...ofCall,
    outcome: text,
    turn_id: id.describe('The turn that answers it.'),
  }),
  chatFrame(['assigned'], { to: text.describe('An agent, or `human`.') }),
]);

const stepFrame = <Type extends string, Fields extends z.ZodRawShape>(type: Type, fields: Fields) =>
  z.object({ type: z.literal(type), data: z.object(fields) });

const memberOutput = { agent_name: text, content: text, is_structured: flag, finish_reason: finishReason };
const structured_output = z.unknown().optional().describe('`content`, parsed, if it is structured.');
const agent_steps = z
  .array(z.object({ ...memberOutput, timestamp: time }))
  .describe('In the order of their start.');
const message = z.object({
  id,
  conversation_id: id,
  role: z.literal('assistant'),
  content: text,
  agent_steps,
});

export const AgentStepFrame = z.union([
  stepFrame('connected', {}),
  stepFrame('agent_step_start', { agent_name: text, step_id: id, timestamp: time }),
  stepFrame('agent_step_content', { step_id: id, content_chunk: text }),
  stepFrame('agent_step_complete', { step_id: id, ...memberOutput, structured_output }),
  stepFrame('tool_progress', progress),
  stepFrame('tool_waiting', waiting),
  stepFrame('tool_sleeping', sleeping),
  stepFrame('tool_file', download),
  stepFrame('model_wait', { ...modelWait, waiting: flag.describe('False once it is tried again.') }),
  stepFrame('content', { content: text }),
  stepFrame('complete', {
    message,
    metadata: z.object({
      turn_id: id,
      finish_reason: finishReason,
      assigned_to: text
        .optional()
        .describe('`human`, if there is no answer because a person will write one.'),
      ...spend,
    }),
  }),
  stepFrame('error', { error: text }),
]);

export const UiMessageChunk = z
  .looseObject({ type: text })
  .describe("As the AI SDK's UI message stream defines it.");

export const AgUiEvent = z.looseObject({ type: text }).describe('As AG-UI 1.0 defines it.');

/** It has an event's two main fields, so a reader that skips unknown types of event skips it too. */
const progressFrame = z.object({ type: z.literal('progress'), data: callProgress });

export const EventFrame: z.ZodType<ThreadlogEvent | z.output<typeof textDelta | typeof progressFrame>> =
  z.union([Event, textDelta, progressFrame]);

export const UpdateFrame = z.union([
  z.object({ type: z.literal('delta'), ...textDelta.shape }),
  z.object({ type: z.literal('progress'), ...callProgress.shape }),
  z.object({
    type: z.literal('changed'),
    version: count.describe('Read the state again, until its `stream_cursor` has reached this.'),
    reaches_back: flag.optional().describe('Turns that had ended have changed too.'),
    step: z
      .object({ step_id: id, text, has_calls: flag })
      .optional()
      .describe('A step has ended. This is its whole text, in place of its deltas.'),
  }),
  z.object({ type: z.literal('erased') }),
]);
