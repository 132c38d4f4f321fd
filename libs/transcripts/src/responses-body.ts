import { omit } from 'es-toolkit/object';
import { isNil, isFilled, isList, isObject, type JsonObject } from './fields';
import type { FoundConversation } from './find-messages';
import { isMessageList } from './is-message';
import { warnOfUnreadFields } from './unread-fields';

/** In a body, `text` and `reasoning` are settings. */
const KNOWN_FIELDS = ['instructions', 'input', 'output', 'text', 'reasoning'];
/** These are read as the body's response, or else named by `leftOut`. */
const RESPONSE_FIELDS = ['response', 'outputs'];

/** A request to OpenAI's Responses API, its response, or both in one object. Undefined for anything else. */
export function conversationInResponsesBody(body: unknown): FoundConversation | undefined {
  if (!isObject(body) || !isResponsesBody(body)) return undefined;
  const { instructions, input, output } = body;
  const asked = typeof input === 'string' ? [{ role: 'user', content: input }] : input;
  const warnings: string[] = [];
  if (isFilled(body.previous_response_id ?? body.conversation)) {
    warnings.push('Earlier messages are stored at OpenAI, and are not in the record.');
  }
  const copies = isFilled(output) ? ['output_text'] : [];
  warnOfUnreadFields(omit(body, [...KNOWN_FIELDS, ...RESPONSE_FIELDS, ...copies]), (warning) =>
    warnings.push(warning),
  );
  return {
    messages: [instructions, asked, output].filter(isList).flat(),
    system: isList(instructions) ? undefined : (instructions ?? body.system),
    warnings,
  };
}

function isResponsesBody({ input, output, model, instructions }: JsonObject): boolean {
  const isItems = (value: unknown) =>
    isNil(value) || (isList(value) && value.length === 0) || isMessageList(value);
  if (!isItems(output) || !(typeof input === 'string' || isItems(input))) return false;
  // Many kinds of record have an `input` that is a string, so that alone shows nothing.
  return isFilled(output) || (typeof input === 'string' ? isFilled(model ?? instructions) : isFilled(input));
}
