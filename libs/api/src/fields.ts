import { z } from 'zod';
import { eventDefinitions } from '@threadlog/events';
import { isObject } from '@threadlog/turn';

// In replies.

export const [text, flag, count, id] = [z.string(), z.boolean(), z.int().nonnegative(), z.guid()];
export const time = text.meta({ format: 'date-time' });
export const spend = eventDefinitions.ThreadCompleted.pick({ usage: true, cost_usd: true }).shape;
export const toolType = eventDefinitions.ActionStarted.shape.tool_type.unwrap();

export const resolution = eventDefinitions.GateResolved.shape.resolution;
export const waitKind = eventDefinitions.ActionWaiting.shape.wait;

export const modelWait = {
  execution_id: id,
  agent: text,
  provider: text,
  model: text,
  error: text.describe('What the model last failed with.'),
  retry_at: time.describe('It is not tried again before this.'),
  gives_up_at: time.describe('The time of its last try.'),
};

export const finishReason = z
  .enum(['length', 'content-filter'])
  .optional()
  .describe('Set if the answer was cut off, by a limit of tokens or by a filter.');
export const listOf = <Item extends z.ZodType>(item: Item) =>
  z.object({ items: z.array(item), next_cursor: text.nullable() });

// In requests. A message follows the field's name.

export const uuid = text.toLowerCase().check(z.guid('must be a UUID'));

export const oneOf = <const Values extends readonly string[]>(values: Values) =>
  z.enum(values, `must be one of: ${values.join(', ')}`);

/** The arguments of a `refine` that counts characters, of which some take two code units. */
export const fitsIn = (most: number) =>
  [
    (value: string) => value.length <= most * 2 && [...value].length <= most,
    `must have at most ${most} characters`,
  ] as const;

/** For a query, where everything is text. */
export const queryFlag = oneOf(['true', 'false']).transform((value) => value === 'true');

export function queryNumber(minimum: number, maximum?: number) {
  const range = maximum === undefined ? `of at least ${minimum}` : `from ${minimum} to ${maximum}`;
  const fits = (value: string) =>
    /^\d+$/.test(value) && Number(value) >= minimum && Number(value) <= (maximum ?? Infinity);
  return text
    .refine(fits, `must be a whole number ${range}`)
    .meta({ type: 'integer', minimum, maximum })
    .transform(Number);
}

/** A "+" that was not percent-encoded arrives as a space. RFC 3339 also allows a space for the "T". */
const spellTime = (value: string) =>
  value
    .replace(/ (\d\d:\d\d)$/, '+$1')
    .replace(' ', 'T')
    .toUpperCase();

function isTime(value: string): boolean {
  const year = new Date(value).getUTCFullYear();
  return z.iso.datetime({ offset: true }).safeParse(value).success && year >= 1 && year <= 9999;
}

export const queryTime = time
  .overwrite(spellTime)
  .refine(isTime, 'must be an RFC 3339 time')
  .meta({ format: 'date-time' })
  .transform((value) => rowTime(value));

/** An RFC 3339 time as rows spell it: UTC with six fraction digits. */
export function rowTime(value: string, date = new Date(value)): string {
  const fraction = /\.(\d{1,6})/.exec(value)?.[1] ?? '';
  return `${date.toISOString().slice(0, -5)}.${fraction.padEnd(6, '0')}Z`;
}

/** Only the first wrong item is named, since a body can hold millions. */
export const textList = z
  .array(z.unknown())
  .check(({ value, issues }) => {
    const index = value.findIndex((item) => typeof item !== 'string');
    if (index >= 0)
      issues.push({ code: 'invalid_type', expected: 'string', input: value[index], path: [index] });
  })
  .meta({ items: { type: 'string' } })
  .pipe(z.array(text));

/** It is not copied, so that a user's JSON stays as it was sent. */
export const jsonObject = z
  .unknown()
  .check(({ value, issues }) => {
    if (!isObject(value)) issues.push({ code: 'invalid_type', expected: 'object', input: value });
  })
  .meta({ type: 'object' }) as z.ZodType<Record<string, unknown>>;

/** The length comes first, since a body can hold millions of items. */
export const atMost = <Item extends z.ZodType>(most: number, item: Item) =>
  z
    .array(z.unknown())
    .max(most, `must have at most ${most} items`)
    .meta({ items: z.toJSONSchema(item, { target: 'openapi-3.0', io: 'input' }) })
    .pipe(z.array(item));

export const known_cost_usd = text.optional().describe('The sum of the parts whose price is known.');
