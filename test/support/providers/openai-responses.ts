import { openaiError } from './errors';
import { checkLength, checkName, checkParameters } from './openai-fields';

/** What OpenAI's Responses API refuses. */
export function responsesRefusal({ body }, issued) {
  const [refusal] = refusalsOf(body, issued);
  return refusal;
}

function* refusalsOf({ tools = [], input, store }, issued) {
  for (const [index, tool] of tools.entries()) {
    if (tool.type !== 'function') continue;
    yield* checkName(tool.name, `tools[${index}].name`);
    yield* checkParameters(tool, `tools[${index}].parameters`);
  }
  const items = Array.isArray(input) ? input : [];
  yield* checkCalls(items);
  if (store === false) yield* checkNothingIsLookedUp(items);
  yield* checkReasoning(items, issued);
}

function* checkCalls(items) {
  const idsOf = (type) => new Set(items.filter((item) => item.type === type).map((item) => item.call_id));
  const [asked, answered] = [idsOf('function_call'), idsOf('function_call_output')];
  for (const [index, { type, call_id: id, name }] of items.entries()) {
    if (id !== undefined) yield* checkLength(id, `input[${index}].call_id`, 64);
    if (type === 'function_call') {
      yield* checkName(name, `input[${index}].name`, 128);
      if (!answered.has(id)) yield openaiError(`No tool output found for function call ${id}.`, 'input');
    }
    if (type === 'function_call_output' && !asked.has(id)) {
      yield openaiError(`No tool call found for function call output with call_id ${id}.`, 'input');
    }
  }
}

function* checkNothingIsLookedUp(items) {
  for (const { type, id, encrypted_content } of items) {
    const isOnlyAnId = type === 'item_reference' || (type === 'reasoning' && id && !encrypted_content);
    if (!isOnlyAnId) continue;
    const message =
      `Item with id '${id}' not found. Items are not persisted when \`store\` is set to false. ` +
      'Try again with `store` set to true, or remove this item from your input.';
    yield openaiError(message, 'input', null, 404);
  }
}

const isFromModel = (item) =>
  item !== undefined && (item.role ? item.role === 'assistant' : item.type !== 'function_call_output');

function* checkReasoning(items, issued) {
  const ids = new Set(items.map(({ id }) => id));
  for (const [index, { type = 'message', id, encrypted_content }] of items.entries()) {
    if (encrypted_content && !issued.hasSignature('openai', encrypted_content)) {
      const message = `The encrypted content for item ${id} could not be verified.`;
      yield openaiError(message, null, 'invalid_encrypted_content');
    }
    if (type === 'reasoning' && !isFromModel(items[index + 1])) {
      const message = `Item '${id}' of type 'reasoning' was provided without its required following item.`;
      yield openaiError(message, 'input');
    }
    const reasoningId = id && issued.reasoningBefore.get(id);
    if (reasoningId && !ids.has(reasoningId)) {
      const message = `Item '${id}' of type '${type}' was provided without its required 'reasoning' item: '${reasoningId}'.`;
      yield openaiError(message, 'input');
    }
  }
}
