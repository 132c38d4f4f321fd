import { types } from 'node:util';
import { z } from 'zod';
import { describeIssues } from '@threadlog/events';
import type { Caller } from '@threadlog/events';
import { isObject } from '@threadlog/turn';
import type { TestUser } from './types';

const call = z.tuple(
  [z.string(), z.union([z.string(), z.record(z.string(), z.unknown())]).optional()],
  "expected a call such as ['refund', { order: '7' }]",
);

const step = z.preprocess(
  (given) => (typeof given === 'string' ? { text: given } : given),
  z.strictObject({
    text: z.string().default(''),
    calls: z.array(call).default([]),
    error: z.string().optional(),
  }),
);

const user = z.strictObject({
  userId: z.string().optional(),
  tenant: z.string().optional(),
  roles: z.array(z.string()).optional(),
  context: z.record(z.string(), z.unknown()).optional(),
});

const common = { agent: z.string().optional(), ctx: user.optional() };
const withOneScript = z.strictObject({ ...common, model: z.array(step).optional() });
const withScriptsByAgent = z.strictObject({ ...common, model: z.record(z.string(), z.array(step)) });

const file = z.strictObject({
  filename: z.string().optional(),
  mediaType: z.string(),
  // Jest's sandbox has a Uint8Array of its own, so `instanceof` would refuse a Buffer.
  data: z.union([z.string(), z.custom<Uint8Array>(types.isUint8Array)], 'expected a string or bytes'),
});

export const sendOptions = z.strictObject({
  mode: z.enum(['queue', 'steer']).optional(),
  files: z.array(file).optional(),
  agent: z.string().optional(),
  tools: z.array(z.string()).optional(),
  replaces: z.string().optional(),
  page: z.record(z.string(), z.unknown()).optional(),
  output: z.record(z.string(), z.unknown()).optional(),
});

export const operation = z.strictObject({ by: user.optional() });

export const denial = operation.extend({ reason: z.string().optional() });

export const approval = denial.extend({
  arguments: z.record(z.string(), z.unknown()).optional(),
  always: z.boolean().optional(),
});

export const result = z.union(
  [z.strictObject({ error: z.string() }), z.strictObject({ output: z.unknown().nonoptional() })],
  'expected { output } or { error }',
);

export type CheckedStep = z.output<typeof step>;

/** The form is chosen first, since a union would not say which step is wrong. */
export function checkedOptions(options: unknown) {
  const isByAgent = isObject(options) && isObject(options.model);
  return checked<z.output<typeof withOneScript | typeof withScriptsByAgent>>(
    isByAgent ? withScriptsByAgent : withOneScript,
    options,
    'options of testAgent',
  );
}

export function checked<Value>(schema: z.ZodType<Value>, given: unknown, what: string): Value {
  const { data, error } = schema.safeParse(given);
  if (error) throw new TypeError(`Correct the ${what}: ${describeIssues(error.issues, 'the whole')}.`);
  return data;
}

/** A test's people with no tenant are colleagues, since nobody else is in its log. */
export function endUser({ userId, tenant, roles = [], context = {} }: TestUser, usualId: string): Caller {
  return { userId: userId ?? usualId, tenant, admin: false, endUser: { roles, context }, singleTenant: true };
}
