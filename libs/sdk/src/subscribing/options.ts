import { z } from 'zod';
import { installationSettings, isSubscriberName } from '@threadlog/event-log';
import { describeIssues, EVENT_TYPES } from '@threadlog/events';
import { setting } from '@threadlog/settings';

const CLOCK_SKEW_MS = 60_000;
const NAME_RULE = 'must be 1 to 64 lower-case letters, digits, "-" and "_"';
const FROM_RULE = "must be 'beginning', 'now' or a Date that is not in the future";

const time = z
  .union([z.date(), z.iso.datetime({ offset: true }).transform((text) => new Date(text))])
  .refine((date) => date.getTime() <= Date.now() + CLOCK_SKEW_MS, FROM_RULE);

const schema = z.strictObject({
  name: z.custom<string>(isSubscriberName, NAME_RULE),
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
  namespace: z.custom<string>(isSubscriberName, NAME_RULE).optional(),
});

export function checkedOptions(options: unknown) {
  const parsed = schema.safeParse(options);
  if (parsed.error)
    throw new TypeError(`Cannot subscribe. ${describeIssues(parsed.error.issues, 'options')}.`);
  const { onError = console.error, natsUrl, namespace, ...settings } = parsed.data;
  const env = namespace ? { ...process.env, THREADLOG_NAMESPACE: namespace } : process.env;
  return { ...settings, onError, connection: { natsUrl, ...installationSettings(env) } };
}
