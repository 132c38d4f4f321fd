import type { JSONSchema7 } from '@ai-sdk/provider';
import { asSchema } from '@ai-sdk/provider-utils';
import type { FlexibleSchema } from '@ai-sdk/provider-utils';
import type { ErrorObject } from 'ajv';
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
  return '~standard' in parameters
    ? fromStandard(parameters as StandardSchema, subject)
    : fromJsonSchema(parameters, subject);
}

export function fromJsonSchema(inputSchema: JSONSchema7, subject: Subject = 'arguments'): ArgumentSchema {
  const validate = compileSchema(inputSchema);
  const check: Tool['check'] = (value) =>
    Promise.resolve(
      validate(value) ? { value } : mismatch(subject, (validate.errors ?? []).map(describeAjvError)),
    );
  return { inputSchema, check };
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
