import { z } from 'zod';
import type { Config, ToolConfig } from '@threadlog/sdk';
import { DEFAULT_MAX_DEPTH } from '../core/rules';

/** A timer set for longer than this fires at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;
const YEAR_MS = 365 * 86_400_000;

const timer = z.int().positive().max(LONGEST_TIMER_MS);
const isFunction = (value: unknown) => typeof value === 'function';
const name = z.string().regex(/^[\w.-]{1,128}$/, 'use letters, digits, "_", "." and "-" in a name');

const schema = z.custom<NonNullable<ToolConfig['parameters']>>(
  (value) => (typeof value === 'object' && value !== null && !Array.isArray(value)) || isFunction(value),
  'expected a JSON Schema object or a zod schema',
);

const tool = z.strictObject({
  description: z.string().default(''),
  parameters: schema.default({ type: 'object', properties: {} }),
  approval: z
    .custom<NonNullable<ToolConfig['approval']>>(
      (value) => typeof value === 'boolean' || isFunction(value),
      'expected true, false or a function of the arguments',
    )
    .default(false),
  idempotent: z.boolean().default(false),
  timeoutMs: timer.default(60_000),
  execute: z.custom<ToolConfig['execute']>(isFunction, 'expected a function'),
});

const model = z.discriminatedUnion('provider', [
  z.strictObject({
    provider: z.literal('openai-compatible'),
    name: z.string().min(1),
    baseURL: z.url({ protocol: /^https?$/, error: 'expected a URL such as http://127.0.0.1:11434/v1' }),
    apiKey: z.string().optional(),
    headers: z.record(z.string(), z.string()).optional(),
  }),
  z.strictObject({
    provider: z.literal('recorded'),
    file: z.string().min(1),
    conversation: z.int().nonnegative().optional(),
    messagesPath: z.string().optional(),
    name: z.string().optional(),
  }),
]);

export const agentOptions = z.strictObject({
  instructions: z.string().optional(),
  tools: z.record(name, tool).default({}),
  description: z.string().optional(),
  members: z.array(name).default([]),
  output: schema.optional(),
  skipHistory: z.boolean().default(false),
  maxContextMessages: z.int().positive().optional(),
  maxContextCharacters: z.int().positive().default(400_000),
  maxSteps: z.int().positive().default(50),
  maxParallel: z.int().positive().default(16),
  modelTimeoutMs: timer.default(600_000),
});

export const engineOptions = z.strictObject({
  concurrency: z.int().positive().default(128),
  maxDepth: z.int().positive().max(32).default(DEFAULT_MAX_DEPTH),
  gateExpiryMs: z.int().positive().max(YEAR_MS).default(86_400_000),
  drainMs: z.int().nonnegative().max(LONGEST_TIMER_MS).default(20_000),
});

export const configSchema = engineOptions.extend({
  agents: z
    .record(name, agentOptions.extend({ model }))
    .refine((agents) => Object.keys(agents).length > 0, 'define at least one agent'),
}) satisfies z.ZodType<unknown, Config>;

export type CheckedConfig = z.output<typeof configSchema>;
export type AgentOptions = z.output<typeof agentOptions>;
export type CheckedModel = z.output<typeof model>;
export type CheckedTool = z.output<typeof tool>;
