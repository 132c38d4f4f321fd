import { callsOf, checkPairing, functionsOf, isEmptyReply, unknownKeysOf } from './chat-common';
import { mistralError, mistralExtraField } from './errors';

const NAME = /^[a-zA-Z0-9_-]{1,64}$/;
const CALL_ID = /^[a-zA-Z0-9]{9}$/;
const ROLES_AFTER = {
  system: ['system', 'user', 'assistant'],
  user: ['system', 'user', 'assistant'],
  assistant: ['user', 'assistant', 'tool'],
  tool: ['assistant', 'tool'],
};

export function* checkMistral(body) {
  if ('max_completion_tokens' in body) {
    yield mistralExtraField(['max_completion_tokens'], body.max_completion_tokens);
  }
  for (const { index, key, value } of unknownKeysOf(body, ['prefix'])) {
    yield mistralExtraField(['messages', index, 'assistant', key], value);
  }
  yield* checkMistralOrder(body);
  if (body.messages.some(isEmptyReply)) {
    yield mistralError('Assistant message must have either content or tool_calls, but not none.');
  }
  const calls = callsOf(body).map(({ call }) => call);
  for (const { name } of [...functionsOf(body), ...calls.map((call) => call.function)]) {
    if (NAME.test(name)) continue;
    yield mistralError(
      `Function name was ${name} but must be a-z, A-Z, 0-9, or contain underscores and dashes, with a maximum length of 64.`,
    );
  }
  for (const { id } of calls) {
    if (CALL_ID.test(id)) continue;
    yield mistralError(`Tool call id was ${id} but must be a-z, A-Z, 0-9, with a length of 9.`);
  }
}

export function* checkMistralOrder(body) {
  const outOfOrder = (message) => mistralError(message, 'invalid_request_message_order', '3230');
  const last = body.messages.at(-1);
  if (last?.role === 'assistant' && !last.prefix) {
    yield outOfOrder(
      'Expected last role User or Tool (or Assistant with prefix True) for serving but got assistant',
    );
  }
  for (const [index, { role }] of body.messages.entries()) {
    const before = body.messages[index - 1]?.role;
    if (before && !ROLES_AFTER[before].includes(role)) {
      yield outOfOrder(`Unexpected role '${role}' after role '${before}'`);
    }
  }
  const [unpaired] = checkPairing(body);
  if (unpaired) yield outOfOrder('Not the same number of function calls and responses');
}
