import { applyDecorators } from '@nestjs/common';
import { IsString, isISO8601, isRFC3339, ValidateBy } from 'class-validator';
import { isUuid } from '@threadlog/events';

/** `schema` is what the OpenAPI document says of the field, beside the requirement in words. */
export function Satisfies(
  requirement: string,
  validate: (value: unknown) => boolean,
  schema: object = {},
): PropertyDecorator {
  return ValidateBy({
    name: requirement,
    constraints: [{ description: `It ${requirement}.`, ...schema }],
    validator: { validate, defaultMessage: () => `$property ${requirement}` },
  });
}

function Text(requirement: string, validate: (text: string) => boolean, schema: object): PropertyDecorator {
  return applyDecorators(
    IsString(),
    Satisfies(requirement, (value) => typeof value !== 'string' || validate(value), schema),
  );
}

/** In either case. Lower-case it before use. */
export const IsId = () => Text('must be a UUID', (text) => isUuid(text.toLowerCase()), { format: 'uuid' });

export const IsOneOf = (values: readonly string[]) =>
  Text(`must be one of: ${values.join(', ')}`, (text) => values.includes(text), { enum: values });

/** For a query, where numbers are text. */
export const IsWholeNumber = (min: number, max = Infinity) =>
  Text(
    `must be a whole number ${max === Infinity ? `of at least ${min}` : `from ${min} to ${max}`}`,
    (text) => /^\d+$/.test(text) && Number(text) >= min && Number(text) <= max,
    { type: 'integer', minimum: min, ...(max !== Infinity && { maximum: max }) },
  );

/** A "+" that was not percent-encoded arrives as a space. */
const restorePlus = (time: string) => time.replace(/ (\d\d:\d\d)$/, '+$1').toUpperCase();

export const IsTime = () =>
  Text(
    'must be an RFC 3339 time',
    (text) => {
      const time = restorePlus(text);
      const year = new Date(time).getUTCFullYear();
      return isRFC3339(time) && isISO8601(time, { strict: true }) && year >= 1 && year <= 9999;
    },
    { format: 'date-time' },
  );

/** A time that passed `IsTime`, as rows spell it: UTC with six fraction digits. */
export function rowTime(text: string): string {
  const time = restorePlus(text);
  const fraction = /\.(\d{1,6})/.exec(time)?.[1] ?? '';
  return `${new Date(time).toISOString().slice(0, -5)}.${fraction.padEnd(6, '0')}Z`;
}
