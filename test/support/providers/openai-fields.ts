import { openaiError } from './errors';
import { schemasIn } from './json';

/** The checks on single fields that OpenAI's two APIs share. Each yields refusals. */

const NAME = /^[a-zA-Z0-9_-]+$/;

export function* checkLength(text, param, limit) {
  if (text.length <= limit) return;
  yield openaiError(
    `Invalid '${param}': string too long. Expected a string with maximum length ${limit}, but got a string with length ${text.length} instead.`,
    param,
    'string_above_max_length',
  );
}

export function* checkName(name, param, limit = 64) {
  if (!NAME.test(name)) {
    yield openaiError(
      `Invalid '${param}': string does not match pattern. Expected a string that matches the pattern '${NAME.source}'.`,
      param,
      'invalid_value',
    );
  }
  yield* checkLength(name, param, limit);
}

export function* checkParameters({ name, parameters }, param) {
  if (parameters === undefined) return;
  for (const fault of schemaFaults(parameters)) {
    yield openaiError(
      `Invalid schema for function '${name}': ${fault}`,
      param,
      'invalid_function_parameters',
    );
  }
}

function* schemaFaults(root) {
  if (root.type !== 'object') {
    yield `schema must be a JSON Schema of 'type: "object"', got 'type: "${root.type ?? 'None'}"'.`;
  }
  if (['oneOf', 'anyOf', 'allOf', 'enum', 'not'].some((keyword) => keyword in root)) {
    yield "schema must have type 'object' and not have 'oneOf'/'anyOf'/'allOf'/'enum'/'not' at the top level.";
  }
  // Only the root needs `properties`; an object further in may go without.
  if (!root.properties) yield 'In context=(), object schema missing properties.';
  for (const { schema, path } of schemasIn(root)) {
    if ([schema?.type].flat().includes('array') && schema.items === undefined) {
      yield `In context=(${path.map((key) => `'${key}'`).join(', ')}), array schema missing items.`;
    }
  }
}
