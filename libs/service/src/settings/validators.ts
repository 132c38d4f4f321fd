import { IsBoolean, IsInt, Matches, Max, Min, ValidateBy } from 'class-validator';
import type { ValidationArguments, ValidationOptions } from 'class-validator';

/** For a variable whose value is no secret, and so is quoted before the remedy. */
export function advice(remedy: string): ValidationOptions {
  return { message: ({ property, value }) => `${property} is ${JSON.stringify(String(value))}. ${remedy}` };
}

export function IsWholeNumber(min: number, max: number): PropertyDecorator {
  const options = advice(`Set it to a whole number from ${min} to ${max}.`);
  return (target, property) => {
    for (const decorate of [IsInt(options), Min(min, options), Max(max, options)]) decorate(target, property);
  };
}

export const IsFlag = () => IsBoolean(advice('Set it to true or false.'));

export const IsDatabaseUrl = () =>
  Matches(/^(postgres(ql)?:\/\/|socket:)/, {
    message: ({ value }) =>
      `DATABASE_URL is ${value ? 'not a PostgreSQL URL' : 'not set'}. Set it to one such as ` +
      'postgres://user:password@127.0.0.1:5432/threadlog, or run `threadlog up`, which starts a server.',
  });

/** For a rule that looks at several variables, or at a file. It gives what is wrong, or undefined. */
export function HasNoProblem<Settings>(
  problemIn: (settings: Settings) => string | undefined,
): PropertyDecorator {
  const problem = (given?: ValidationArguments) => problemIn(given?.object as Settings);
  return ValidateBy({
    name: 'hasNoProblem',
    validator: {
      validate: (_value, given) => problem(given) === undefined,
      defaultMessage: (given) => problem(given) ?? '',
    },
  });
}
