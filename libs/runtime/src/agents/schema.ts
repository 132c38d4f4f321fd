import { z } from 'zod';
import { LONGEST_TIMER_MS } from '@threadlog/log';
import { SHORTEST_SECRET } from '@threadlog/redaction';
import type { AgentConfig, Config, ToolConfig } from '@threadlog/sdk';
import { DEFAULT_MAX_DEPTH } from '../core/rules';
import { mcpServer } from '../mcp/options';
import { modelSchema, price } from '../models/options';
import type { CheckedModel } from '../models/options';
import { orFunction, roles, schema, timer, tool, YEAR_MS } from '../tools/options';

export const MOST_RETRIES = 99;

const name = z.string().regex(/^[\w.-]{1,128}$/, 'use letters, digits, "_", "." and "-" in a name');

export const agentOptions = z.strictObject({
  instructions: orFunction<AgentConfig['instructions']>(z.string(), 'a string').optional(),
  access: orFunction<AgentConfig['access']>(roles, 'a list of roles').optional(),
  tools: z.record(name, tool).default({}),
  mcpServers: z.record(name, mcpServer).default({}),
  missions: z.union([z.boolean(), z.strictObject({ approval: z.boolean() })]).default(false),
  price: price.optional(),
  fallbackModels: z.array(modelSchema).default([]),
  budgetUsd: z.number().nonnegative().optional(),
  maxRetries: z.int().nonnegative().max(MOST_RETRIES).optional(),
  description: z.string().optional(),
  members: z.array(name).default([]),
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
  agents: Record<
    string,
    Omit<AgentConfig, 'model' | 'fallbackModels' | 'mcpServers' | 'tools'> & {
      tools?: Record<string, Partial<Omit<ToolConfig, 'wait'>>>;
    }
  >;
};

const configOf = <Agent extends z.ZodType>(agent: Agent) =>
  engineOptions.extend({
    agents: z
      .record(name, agent)
      .refine((agents) => Object.keys(agents).length > 0, 'define at least one agent'),
  });

export const configSchema = configOf(agentOptions.extend({ model: modelSchema })) satisfies z.ZodType<
  unknown,
  PlainOptions
>;

/** For a config whose models are stood in for. They are not read, since their settings may be missing in a test. */
export const configWithoutModels = configOf(
  agentOptions.extend({ model: z.unknown().optional(), fallbackModels: z.unknown().optional() }),
);

export type CheckedConfig = z.output<typeof engineOptions> & {
  agents: Record<string, AgentOptions & { model: CheckedModel }>;
};
export type AgentOptions = z.output<typeof agentOptions>;
