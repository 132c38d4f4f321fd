import type { Tool as AiSdkTool } from '@ai-sdk/provider-utils';
import { z } from 'zod';
import { isUsableName, NAME_RULE } from '@threadlog/events';
import { LONGEST_TIMER_MS } from '@threadlog/log';
import type { ToolConfig } from '@threadlog/sdk';
import { isObject } from '@threadlog/turn';
import { withOwnOptions } from './ai-sdk-tool';

export const YEAR_MS = 365 * 86_400_000;

export const timer = z.int().positive().max(LONGEST_TIMER_MS);
const isFunction = (value: unknown) => typeof value === 'function';

export const schema = z.custom<NonNullable<ToolConfig['parameters']>>(
  (value) => isObject(value) || isFunction(value),
  'expected a JSON Schema object or a zod schema',
);

export const approval = z.custom<NonNullable<ToolConfig['approval']>>(
  (value) => typeof value === 'boolean' || isFunction(value),
  'expected true, false or a function of the arguments',
);

export const roles = z.array(z.string().refine(isUsableName, `a role has ${NAME_RULE}`));
export const approvers = roles.min(1, 'name at least one role').max(100);

export const mayOpenGate = (options: Pick<ToolConfig, 'approval' | 'approvers'>) =>
  Boolean(options.approvers ?? options.approval);

export const NOBODY_TO_APPROVE = 'a replay runs such a tool with nobody to ask, so it cannot need approval';

export const version = z
  .union([z.string().min(1).max(128), z.number()], 'expected a number or a text')
  .transform(String);

/** `plain`, or a function that gives one for each user. */
export const orFunction = <Option>(plain: z.ZodType<Option, Option>, expected: string) =>
  z.union([plain, z.custom<Option>(isFunction)], `expected ${expected}, or a function of the context`);

export const toolOptions = z.strictObject({
  description: z.string().default(''),
  parameters: schema.default({ type: 'object', properties: {} }),
  approval: approval.default(false),
  approvers: approvers.optional(),
  version: version.optional(),
  idempotent: z.boolean().default(false),
  readOnly: z.boolean().default(false),
  durable: z.boolean().default(false),
  polled: z.boolean().default(false),
  timeoutMs: timer.default(60_000),
  execute: z.custom<ToolConfig['execute']>(isFunction, 'expected a function').optional(),
  wait: z.enum(['client', 'callback']).optional(),
  background: z.boolean().default(false),
  waitMs: z.int().positive().max(YEAR_MS).optional(),
});

const ownTool = toolOptions
  .extend({
    aiSdkTool: z
      .custom<AiSdkTool>(
        (given) => isObject(given) && given.type !== 'provider',
        'a tool that its provider defines cannot be used; make one with tool()',
      )
      .optional(),
  })
  .refine(({ wait, execute }) => wait === 'client' || execute, {
    path: ['execute'],
    error: 'expected a function',
  })
  .refine(({ wait, execute }) => wait !== 'client' || !execute, {
    path: ['execute'],
    error: "a tool with wait: 'client' has none, since the front end supplies its result",
  })
  .refine(({ wait, waitMs }) => wait ?? waitMs === undefined, { path: ['waitMs'], error: 'it needs wait' })
  .refine(({ wait, background }) => !background || wait === 'callback', {
    path: ['background'],
    error: "it needs wait: 'callback'",
  })
  .refine(({ wait, durable }) => !durable || wait !== 'client', {
    path: ['durable'],
    error: "a tool with wait: 'client' has no steps",
  })
  .refine(({ readOnly, wait, durable }) => !readOnly || !(wait ?? durable), {
    path: ['readOnly'],
    error: 'a replay runs such a tool to its end at once, so it can have neither wait nor durable',
  })
  .refine((options) => !options.readOnly || !(mayOpenGate(options) || options.aiSdkTool?.needsApproval), {
    path: ['readOnly'],
    error: NOBODY_TO_APPROVE,
  });

export const tool = z.preprocess(withOwnOptions, ownTool);

export type CheckedTool = z.output<typeof tool>;
