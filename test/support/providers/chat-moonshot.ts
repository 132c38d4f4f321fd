import { checkGeneric, functionsOf, hasCalls, isEmptyReply } from './chat-common';
import { openaiError } from './errors';
import { isObject, schemasIn } from './json';

const MODELS_WITHOUT_THINKING = /moonshot-v1|kimi-k2-(\d|turbo)/;

export function* checkMoonshot(body) {
  for (const fault of faultsOf(body)) yield openaiError(fault);
  yield* checkGeneric(body);
}

function* faultsOf(body) {
  for (const { name, parameters } of functionsOf(body)) {
    if (!/^[a-zA-Z_][a-zA-Z0-9_-]*$/.test(name)) {
      yield 'Invalid request: function name is invalid, must start with a letter and can contain letters, numbers, underscores, and dashes';
    }
    if (parameters) yield* schemaFaults(parameters);
  }
  const thinks = body.thinking?.type !== 'disabled' && !MODELS_WITHOUT_THINKING.test(body.model);
  for (const [index, message] of body.messages.entries()) {
    if (isEmptyReply(message)) {
      yield `Invalid request: the message at position ${index} with role 'assistant' must not be empty`;
    }
    // An empty text counts as missing here. One space is enough.
    if (thinks && hasCalls(message) && !message.reasoning_content) {
      yield `thinking is enabled but reasoning_content is missing in assistant tool call message at index ${index}`;
    }
  }
}

function* schemaFaults(root) {
  if (root.type !== 'object') yield 'tools.function.parameters.type is required and must be "object"';
  const invalid = (path, why) =>
    `tools.function.parameters is not a valid moonshot flavored json schema, details: <At path '${path.join('.') || 'root'}': ${why}>`;
  for (const { schema, path } of schemasIn(root)) {
    if (!isObject(schema)) {
      yield invalid(path.slice(0, -1), `property schema for '${path.at(-1)}' must be an object`);
    }
    if (schema.anyOf && schema.type) {
      yield invalid(
        path,
        'when using anyOf, type should be defined in anyOf items instead of the parent schema',
      );
    }
    if (schema.$ref && !schema.$ref.startsWith('#/$defs/')) {
      yield invalid([...path, '$ref'], 'references must start with #/$defs/');
    }
  }
}
