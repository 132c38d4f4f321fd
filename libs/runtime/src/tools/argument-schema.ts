import type { JSONSchema7 } from '@ai-sdk/provider';
import { asSchema } from '@ai-sdk/provider-utils';
import type { FlexibleSchema, Schema } from '@ai-sdk/provider-utils';
import type { ErrorObject, ValidateFunction } from 'ajv';
import { isObject } from '@threadlog/turn';
import { compileSchema } from './compile-schema';
import type { Tool } from './tool';

export type ArgumentSchema = Pick<Tool, 'inputSchema' | 'check'>;

interface StandardSchema {
  '~standard': {
    validate(value: unknown): StandardResult | Promise<StandardResult>;
  };
}
type StandardResult = {
  value?: unknown;
  issues?: { message: string; path?: (PropertyKey | { key: PropertyKey })[] }[];
};

const MISMATCH = {
  arguments: "The arguments do not fit the tool's schema",
  answer: "The answer does not fit the agent's output schema",
};
type Subject = keyof typeof MISMATCH;

export async function argumentSchema(
  parameters: object,
  subject: Subject = 'arguments',
): Promise<ArgumentSchema> {
  // What `z.toJSONSchema()` gives is marked as zod's, but is not.
  if ('$schema' in parameters) return fromJsonSchema(parameters as JSONSchema7, subject);
  if ('~standard' in parameters) return fromStandard(parameters as StandardSchema, subject);
  // Read as a JSON Schema, each of the next two has no keyword that a validator knows, and would admit anything.
  if ('jsonSchema' in parameters || typeof parameters === 'function')
    return fromAiSdk(asSchema(parameters as FlexibleSchema), subject);
  if (Object.values(parameters).some((field) => isObject(field) && '~standard' in field))
    throw new Error('expected one schema, and not a schema for each field: wrap them in z.object()');
  return fromJsonSchema(parameters, subject);
}

/** What the AI SDK's `jsonSchema()`, `zodSchema()` and `lazySchema()` give. */
async function fromAiSdk({ jsonSchema, validate }: Schema, subject: Subject): Promise<ArgumentSchema> {
  const inputSchema = await jsonSchema;
  if (!validate) return fromJsonSchema(inputSchema, subject);
  const check: Tool['check'] = async (args) => {
    const result = await validate(args);
    return result.success ? { value: result.value } : mismatch(subject, [`: ${result.error.message}`]);
  };
  return { inputSchema, check };
}

export function fromJsonSchema(inputSchema: JSONSchema7, subject: Subject = 'arguments'): ArgumentSchema {
  return { inputSchema, check: checkWith(compileSchema(inputSchema), subject) };
}

export function checkWith(validate: ValidateFunction, subject: Subject): Tool['check'] {
  return (value) =>
    Promise.resolve(
      validate(value) ? { value } : mismatch(subject, (validate.errors ?? []).map(describeAjvError)),
    );
}

async function fromStandard(schema: StandardSchema, subject: Subject): Promise<ArgumentSchema> {
  const check: Tool['check'] = async (args) => {
    const { value, issues } = await schema['~standard'].validate(args);
    if (!issues) return { value };
    return mismatch(
      subject,
      issues.map(({ path = [], message }) => {
        const keys = path.map((part) => String(typeof part === 'object' ? part.key : part));
        return `${keys.map((key) => `.${key}`).join('')}: ${message}`;
      }),
    );
  };
  return { inputSchema: await asSchema(schema as FlexibleSchema).jsonSchema, check };
}

function describeAjvError({ instancePath, message, params }: ErrorObject): string {
  const detail: unknown = params.additionalProperty ?? params.allowedValues;
  return `${instancePath.replaceAll('/', '.')} ${message}${detail ? ` (${JSON.stringify(detail)})` : ''}`;
}

function mismatch(subject: Subject, problems: string[]) {
  const listed = problems.slice(0, 10).map((problem) => subject + problem);
  return { problem: `${MISMATCH[subject]}: ${listed.join('; ')}.` };
}
