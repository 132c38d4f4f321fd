import { mapValues } from 'es-toolkit/object';
import { z } from 'zod';
import { eventDefinitions, LIMITS, NO_USAGE, RefusalError } from '@threadlog/events';
import { JSON_LIMITS } from '@threadlog/turn';

export const MAX_EVENTS = 10_000;
export const MAX_OPEN_CALLS = 1000;

/** Outside programs write null for what they do not know. */
const optional = <Schema extends z.ZodType>(schema: Schema) =>
  schema.nullish().transform((value) => value ?? undefined);

const fitsIn = (bytes: number) => (value: unknown) =>
  Buffer.byteLength(typeof value === 'string' ? value : (JSON.stringify(value) ?? '')) <= bytes;
const overLimit = (bytes: number) => ({
  error: `is over the limit of ${bytes} bytes`,
  params: { tooLarge: true },
});

const { StepCompleted, ActionStarted, ActionFailed } = eventDefinitions;
const name = z.string().max(256);
const id = z.string().min(1).max(256);
const callId = z.string().max(1024);
const count = z.int().nonnegative().max(1e12);
const iteration = optional(z.int().nonnegative().max(1e9));
const duration = optional(z.number().nonnegative().max(1e12).transform(Math.round));
const cost = optional(
  z.string().regex(/^\d{1,15}(\.\d{1,30})?$/, 'must be a decimal string, such as "0.0012"'),
);
const message = z.string().refine(fitsIn(LIMITS.messageBytes), overLimit(LIMITS.messageBytes));
const json = z.unknown().optional();
const callArguments = z.unknown().refine(fitsIn(JSON_LIMITS.bytes), overLimit(JSON_LIMITS.bytes)).optional();
const time = optional(
  z
    .union(
      [z.number().nonnegative(), z.iso.datetime({ offset: true })],
      'must be milliseconds since 1970 or an RFC 3339 time',
    )
    .transform((value) => (typeof value === 'string' ? Math.max(0, Date.parse(value)) : Math.round(value))),
);
// A reference could name another conversation's body.
const noReference = z.never('is set by the gateway; send the whole text').optional();

function flat<Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) {
  const run = {
    executionId: optional(id),
    nodeId: optional(name),
    provider: optional(name),
    model: optional(name),
  };
  return z.object({ type: z.literal(type), timestamp: time, iteration, ...run, ...shape });
}

const tool = z.object({
  toolCallId: callId,
  toolExecutionId: optional(name),
  toolName: optional(id),
  // A value that does not fit is dropped and not refused, since loops have their own kinds of tools.
  toolType: ActionStarted.shape.tool_type.catch(undefined),
  serverName: name.optional().catch(undefined),
  toolArgs: callArguments,
  toolResult: json,
  toolError: json,
});

const flatEvents = [
  flat('chunk', {
    chunk: z.string(),
    reasoning: optional(z.boolean()).describe('Part of the reasoning, not of the reply.'),
    offset: optional(count).describe('Shows the chunk live, at this place in its step, without storing it.'),
    shown: optional(z.boolean()).describe('Stores the chunk without showing it live.'),
  }),
  flat('tool_start', { tool: tool.extend({ toolName: id }) }),
  flat('tool_end', { tool }),
  flat('tool_error', { tool, error: json }),
  flat('usage', {
    usage: z.object({
      inputTokens: optional(count),
      outputTokens: optional(count),
      cachedTokens: optional(count),
      cacheWriteTokens: optional(count),
      costUsd: cost,
    }),
  }),
  flat('done', { finishReason: optional(name) }),
  flat('pause', {}),
  flat('error', { error: json }),
] as const;

function logged<Type extends string, Shape extends z.ZodRawShape>(type: Type, shape: Shape) {
  const place = { execution_id: optional(id), agent: optional(name), iteration };
  const data = z.object({ ...place, ...shape, data_ref: noReference });
  const envelope = { type: z.literal(type), id: optional(id), turnid: optional(id), time };
  return z.object({ ...envelope, data: z.preprocess((value) => value ?? {}, data) });
}

const totals = { usage: optional(z.object(mapValues(NO_USAGE, () => count.default(0)))), cost_usd: cost };
const ofCall = { call_id: callId, action_name: optional(id) };
const unfinished = { reason: optional(z.string()), partial_text: optional(z.string()), ...totals };

const loggedEvents = [
  logged('ConversationStarted', {}),
  logged('MessageReceived', { content: message }),
  logged('ThreadStarted', { provider: optional(name), model: optional(name) }),
  logged('StepCompleted', {
    step_id: optional(id),
    provider: optional(name),
    model: optional(name),
    text: optional(z.string()),
    reasoning: optional(z.union([z.string(), StepCompleted.shape.reasoning])),
    calls: optional(
      z.array(
        z.object({
          call_id: callId,
          action_name: id,
          arguments_text: callArguments,
          arguments: callArguments,
        }),
      ),
    ),
    finish_reason: optional(name),
    ...totals,
  }),
  logged('ActionStarted', {
    ...ofCall,
    arguments: callArguments,
    attempt: optional(z.int().positive()),
    tool_type: ActionStarted.shape.tool_type,
    server_name: optional(name),
  }),
  logged('ActionExecuted', { ...ofCall, output: z.string(), output_ref: noReference, duration_ms: duration }),
  logged('ActionFailed', {
    ...ofCall,
    error: z.string(),
    reason: optional(ActionFailed.shape.reason),
    duration_ms: duration,
  }),
  logged('ThreadCompleted', { response: z.string().nullish(), finish_reason: optional(name), ...totals }),
  logged('ThreadFailed', { ...unfinished, error: optional(z.string()) }),
  logged('ThreadStopped', unfinished),
] as const;

export const recordRequest = z.object({
  turn_id: optional(id).describe('The turn of every event that names none.'),
  message: optional(message).describe("The user's message, for the turn of the first event."),
  unless_paused: optional(z.boolean()).describe(
    'If this would start a turn while another is paused, store nothing and answer with that one.',
  ),
  events: z.array(z.discriminatedUnion('type', [...flatEvents, ...loggedEvents])).max(MAX_EVENTS),
});

export type RecordRequest = z.output<typeof recordRequest>;
export type FlatInput = z.output<(typeof flatEvents)[number]>;
export type LoggedInput = z.output<(typeof loggedEvents)[number]>;

/** The body may also be a bare list of events, or one event. */
export function parseRequest(body: unknown): RecordRequest {
  const request = asRequest(body);
  const { events } = (request ?? {}) as { events?: unknown };
  if (Array.isArray(events) && events.length > MAX_EVENTS) {
    throw new RefusalError('too_large', `events: is over the limit of ${MAX_EVENTS} in one request.`);
  }
  const { data, error } = recordRequest.safeParse(request);
  if (data) return data;
  const [issue] = error.issues;
  throw new RefusalError(
    codeOf(issue),
    `${z.core.toDotPath(issue?.path ?? []) || 'The body'}: ${issue?.message}.`,
  );
}

function asRequest(body: unknown): unknown {
  if (Array.isArray(body)) return { events: body };
  return typeof body === 'object' && body !== null && 'type' in body ? { events: [body] } : body;
}

function codeOf(issue?: z.core.$ZodIssue): RefusalError['code'] {
  if (issue?.code === 'custom' && issue.params?.tooLarge === true) return 'too_large';
  return issue?.code === 'invalid_type' ? 'mistyped' : 'invalid';
}
