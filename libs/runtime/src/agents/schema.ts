import { z } from 'zod';
import { LONGEST_TIMER_MS } from '@threadlog/log';
import { SHORTEST_SECRET } from '@threadlog/redaction';
import type { AgentConfig, Config, Hooks, ThreadContext } from '@threadlog/sdk';
import { DEFAULT_MAX_DEPTH } from '../core/rules';
import { mcpServer } from '../mcp/options';
import { modelSchema, price } from '../models/options';
import type { CheckedModel } from '../models/options';
import { approvers, orFunction, roles, schema, timer, tool, YEAR_MS } from '../tools/options';

export const MOST_RETRIES = 99;

const name = z.string().regex(/^[\w.-]{1,128}$/, 'use letters, digits, "_", "." and "-" in a name');

const aFunction = <Option>() =>
  z.custom<Option>((value) => typeof value === 'function', 'expected a function');

export type ChooseModel = (context: ThreadContext) => unknown;

/** Not a union, which would not say what is wrong with a model. */
const modelChoice = z.unknown().transform((given, context): CheckedModel | ChooseModel => {
  if (typeof given === 'function') return given as ChooseModel;
  const { data, error } = modelSchema.safeParse(given);
  for (const { path, message } of error?.issues ?? []) context.addIssue({ code: 'custom', path, message });
  return data ?? z.NEVER;
});

const hooks = z.strictObject({
  onMessage: aFunction<Hooks['onMessage']>().optional(),
  onCall: aFunction<Hooks['onCall']>().optional(),
  onResult: aFunction<Hooks['onResult']>().optional(),
  onReply: aFunction<Hooks['onReply']>().optional(),
});

export const agentOptions = z.strictObject({
  instructions: orFunction<AgentConfig['instructions']>(z.string(), 'a string').optional(),
  access: orFunction<AgentConfig['access']>(roles, 'a list of roles').optional(),
  tools: z.record(name, tool).default({}),
  activeTools: aFunction<AgentConfig['activeTools']>().optional(),
  toolSearch: z.boolean().default(false),
  hooks: hooks.default({}),
  hookTimeoutMs: timer.default(8000),
  mcpServers: z.record(name, mcpServer).default({}),
  missions: z.union([z.boolean(), z.strictObject({ approval: z.boolean() })]).default(false),
  memory: z.boolean().default(false),
  price: price.optional(),
  fallbackModels: z.array(modelChoice).default([]),
  budgetUsd: z.number().nonnegative().optional(),
  maxRetries: z.int().nonnegative().max(MOST_RETRIES).optional(),
  description: z.string().optional(),
  members: z.array(name).default([]),
  handoffs: z.array(name).default([]),
  output: schema.optional(),
  skipHistory: z.boolean().default(false),
  maxContextMessages: z.int().positive().optional(),
  maxContextCharacters: z.int().positive().default(400_000),
  compact: z.boolean().default(false),
  maxSteps: z.int().positive().default(50),
  maxToolCalls: z.int().nonnegative().optional(),
  maxParallel: z.int().positive().default(16),
  modelTimeoutMs: timer.default(600_000),
  modelRetryMs: z.int().nonnegative().max(LONGEST_TIMER_MS).optional(),
  modelIdleMs: timer.optional(),
  timeoutMs: timer.optional(),
});

export const engineOptions = z.strictObject({
  release: z
    .string()
    .regex(/^[\w.+@:/-]{1,128}$/, 'use up to 128 letters, digits and "_.+@:/-"')
    .optional(),
  userBudget: z.strictObject({ usd: z.number().nonnegative(), per: z.enum(['day', 'month']) }).optional(),
  operators: approvers.optional(),
  concurrency: z.int().positive().default(1000),
  userConcurrency: z.int().positive().default(32),
  concurrencyBytes: z
    .int()
    .positive()
    .default(256 * 1024 * 1024),
  redact: z
    .union(
      [
        z.boolean(),
        z.strictObject({
          patterns: z.array(z.instanceof(RegExp)).optional(),
          values: z.array(z.string().min(SHORTEST_SECRET)).optional(),
        }),
      ],
      `expected false, or { patterns: [regular expressions], values: [strings of ${SHORTEST_SECRET} characters or more] }`,
    )
    .default(true),
  maxDepth: z.int().positive().max(32).default(DEFAULT_MAX_DEPTH),
  autoApprove: z.boolean().default(false),
  gateExpiryMs: z.int().positive().max(YEAR_MS).default(86_400_000),
  drainMs: z.int().nonnegative().max(LONGEST_TIMER_MS).optional(),
});

/** Ties the schema to the SDK's types, apart from the options whose forms it tells apart only at run time. */
type PlainOptions = Omit<Config, 'agents'> & {
  agents: Record<string, Omit<AgentConfig, 'model' | 'fallbackModels' | 'mcpServers' | 'tools'>>;
};

export const configSchema = engineOptions.extend({
  agents: z
    .record(name, agentOptions.extend({ model: modelChoice }))
    .refine((agents) => Object.keys(agents).length > 0, 'define at least one agent'),
}) satisfies z.ZodType<unknown, PlainOptions>;

export type CheckedConfig = z.output<typeof engineOptions> & {
  agents: Record<string, AgentOptions & { model: CheckedModel | ChooseModel }>;
};
export type AgentOptions = z.output<typeof agentOptions>;
