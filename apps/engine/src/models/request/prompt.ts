import type { LanguageModelV3Message, LanguageModelV3ToolResultPart } from '@ai-sdk/provider';
import type { Message, ToolResult } from '../../core/messages';
import type { Dialect } from './dialect';
import { wireCallId, wireToolName } from './names';
import { isOwnReply, toReply } from './reply';

const says = (role: 'user' | 'assistant', text: string): LanguageModelV3Message => ({
  role,
  content: [{ type: 'text', text }],
});
const NO_MESSAGE = says('user', '[No message]');
const NO_REPLY = says('assistant', '[No reply]');

/** Any history, in a form and an order that this provider takes. */
export function toPrompt(
  instructions: string | undefined,
  messages: readonly Message[],
  dialect: Dialect,
): LanguageModelV3Message[] {
  const prompt: LanguageModelV3Message[] = [];
  for (const [index, message] of messages.entries()) {
    const next = toMessage(message, messages[index - 1], dialect);
    if (next) append(prompt, next, dialect);
  }
  if (prompt[0]?.role !== 'user') prompt.unshift(NO_MESSAGE);
  if (prompt.at(-1)?.role === 'assistant') prompt.push(NO_MESSAGE);
  return instructions?.trim()
    ? [{ role: 'system', content: instructions.toWellFormed() }, ...prompt]
    : prompt;
}

/** Undefined for a message with nothing in it, which providers refuse. */
function toMessage(message: Message, before: Message | undefined, dialect: Dialect) {
  if (message.role === 'assistant') return toReply(message, dialect);
  if (message.role === 'user')
    return message.text.trim() ? says('user', message.text.toWellFormed()) : undefined;
  const isOwn = before?.role === 'assistant' && isOwnReply(before, dialect);
  return {
    role: 'tool' as const,
    content: message.results.map((result) => toResult(result, isOwn, dialect)),
  };
}

function toResult(result: ToolResult, isOwn: boolean, dialect: Dialect): LanguageModelV3ToolResultPart {
  const value = result.text.toWellFormed();
  return {
    type: 'tool-result',
    toolCallId: wireCallId(result.callId, isOwn, dialect),
    toolName: wireToolName(result.name, dialect),
    output: result.isError
      ? { type: 'error-text', value: value.trim() ? value : 'The call failed.' }
      : { type: 'text', value },
  };
}

/** Turns that failed or were stopped have no reply, and recorded ones may have several in a row. */
function append(prompt: LanguageModelV3Message[], next: LanguageModelV3Message, { rules }: Dialect): void {
  const last = prompt.at(-1);
  if (!last || !rules.alternates) prompt.push(next);
  else if (next.role === 'user' && last.role !== 'assistant') prompt.push(NO_REPLY, next);
  else if (next.role === 'assistant' && last.role === 'assistant') {
    // Chat Completions joins a message's texts with nothing between them.
    const earlier = last.content.map((part) =>
      part.type === 'text' ? { ...part, text: `${part.text.trimEnd()}\n\n` } : part,
    );
    prompt[prompt.length - 1] = { ...next, content: [...earlier, ...next.content] };
  } else prompt.push(next);
}
