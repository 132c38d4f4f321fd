import { z } from 'zod';
import { isPlainName, MOST_REPLICAS, readAccess } from '@threadlog/log-nats';
import { describeIssues, EVENT_TYPES } from '@threadlog/events';
import { definedVariables, setting } from '@threadlog/service/environment';

const CLOCK_SKEW_MS = 60_000;
const NAME_RULE = 'must be 1 to 64 lower-case letters, digits, "-" and "_"';
const FROM_RULE = "must be 'beginning', 'now' or a Date that is not in the future";

const time = z
  .union([z.date(), z.iso.datetime({ offset: true }).transform((text) => new Date(text))])
  .refine((date) => date.getTime() <= Date.now() + CLOCK_SKEW_MS, FROM_RULE);

const schema = z.strictObject({
  name: z.custom<string>(isPlainName, NAME_RULE),
  types: z.array(z.enum(EVENT_TYPES)).min(1, 'must name a type, or be left out for all').optional(),
  from: z.union([z.enum(['beginning', 'now']), time], FROM_RULE).default('beginning'),
  maxAttempts: z.int().positive().or(z.literal(Infinity)).default(5),
  retryDelayMs: z.number().nonnegative().default(1000),
  ackWaitMs: z.int().min(1000).max(3_600_000).default(10_000),
  onError: z
    .custom<(error: Error) => void>((value) => typeof value === 'function', 'must be a function')
    .optional(),
  natsUrl: z
    .string('must be given, or NATS_URL set, such as nats://127.0.0.1:4222')
    .prefault(() => setting(process.env, 'NATS_URL') as string),
  namespace: z.custom<string>(isPlainName, NAME_RULE).optional(),
});

/** Whoever is first to start creates the log, so a subscriber reads the services' variables too. */
const variables = z.object({
  THREADLOG_NAMESPACE: z.custom<string>(isPlainName, NAME_RULE).default('threadlog'),
  THREADLOG_REPLICAS: z.coerce.number().int().min(1).max(MOST_REPLICAS).default(1),
  THREADLOG_MAX_BYTES: z.coerce.number().int().nonnegative().default(0),
});

function checked<Value>(shape: z.ZodType<Value>, given: unknown): Value {
  const { data, error } = shape.safeParse(given);
  if (error) throw new TypeError(`Cannot subscribe. ${describeIssues(error.issues, 'options')}.`);
  return data;
}

export function checkedOptions(options: unknown) {
  const { onError = console.error, natsUrl, namespace, ...settings } = checked(schema, options);
  const env = { ...definedVariables(process.env), ...(namespace && { THREADLOG_NAMESPACE: namespace }) };
  const log = checked(variables, env);
  const connection = {
    natsUrl,
    namespace: log.THREADLOG_NAMESPACE,
    replicas: log.THREADLOG_REPLICAS,
    maxBytes: log.THREADLOG_MAX_BYTES || undefined,
    access: readAccess(env as Record<string, string>),
  };
  return { ...settings, onError, connection };
}
