import type { Warn } from './content';
import { isFilled, isPlainName, type JsonObject } from './fields';

const ASSISTANT_FIELDS = [
  'tool_calls',
  'function_call',
  'thinking_blocks',
  'reasoning',
  'reasoning_content',
  'tool_plan',
  'refusal',
  'audio',
];

/** The last word of a name says what the field holds: `tool_calls` holds calls, and `tool_call_id` does not. */
const CONTENT_WORDS = new Set(
  `call invocation use request argument arg input output result response observation artifact
   content part block chunk item steps message text data refusal reasoning thinking thought
   attachment file image audio video document annotation citation source`.split(/\s+/),
);

/** Recorders add fields of their own, so only those whose names suggest calls or content are worth a warning. */
export function warnOfUnreadFields(message: JsonObject, warn: Warn): void {
  for (const [key, value] of Object.entries(message)) {
    const isRead =
      key === 'content' || key === 'role' || (message.role === 'assistant' && ASSISTANT_FIELDS.includes(key));
    if (isRead || !isFilled(value) || !suggestsContent(key) || repeatsContent(value, message)) continue;
    warnOfField(key, warn);
  }
}

export function warnOfField(key: string, warn: Warn): void {
  warn(isPlainName(key) ? `The field "${key}" is not read.` : 'A field with an unusual name is not read.');
}

function suggestsContent(key: string): boolean {
  // The Agents SDK keeps ids and other bookkeeping here, on nearly every item.
  if (key === 'providerData') return false;
  const lastWord = key.split(/[^a-zA-Z]+|(?<=[a-z])(?=[A-Z])/).findLast(Boolean) ?? '';
  const word = lastWord.toLowerCase();
  return key === 'additional_kwargs' || CONTENT_WORDS.has(word) || CONTENT_WORDS.has(word.replace(/s$/, ''));
}

function repeatsContent(value: unknown, { content }: JsonObject): boolean {
  return typeof value === 'string' && typeof content === 'string' && content.includes(value);
}
