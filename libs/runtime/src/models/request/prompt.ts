import type { LanguageModelV3Message, LanguageModelV3ToolResultPart } from '@ai-sdk/provider';
import { filesOf } from '../../core/messages';
import type { Message, TextAndFiles, ToolResult } from '../../core/messages';
import { isCompatible } from './dialect';
import type { Dialect } from './dialect';
import { toFilePart } from './files';
import type { FileContents } from './files';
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
  contents: FileContents = new Map(),
): LanguageModelV3Message[] {
  const prompt: LanguageModelV3Message[] = [];
  for (const [index, message] of messages.entries()) {
    for (const next of toMessages(message, messages[index - 1], dialect, contents))
      if (next) append(prompt, next, dialect);
  }
  if (prompt[0]?.role !== 'user') prompt.unshift(NO_MESSAGE);
  if (prompt.at(-1)?.role === 'assistant') prompt.push(NO_MESSAGE);
  return instructions?.trim()
    ? [{ role: 'system', content: instructions.toWellFormed() }, ...prompt]
    : prompt;
}

/** Undefined stands for a message with nothing in it, which providers refuse. */
function toMessages(
  message: Message,
  before: Message | undefined,
  dialect: Dialect,
  contents: FileContents,
): (LanguageModelV3Message | undefined)[] {
  if (message.role === 'assistant') return [toReply(message, dialect)];
  if (message.role === 'user') return [toUserMessage(message, dialect, contents)];
  const isOwn = before?.role === 'assistant' && isOwnReply(before, dialect);
  const { results } = message;
  // Chat Completions has only text in a result, and nothing is assumed of a model object's package.
  const hasImagesInResults = !isCompatible(dialect) && !dialect.isModelObject;
  const content = results.map((result) =>
    toResult(result, isOwn, dialect, hasImagesInResults ? contents : undefined),
  );
  const files = hasImagesInResults ? [] : filesOf(message);
  const text =
    '[These images are from the results of the tool calls above, in order. The user did not send them.]';
  return [
    { role: 'tool', content },
    files.length > 0 ? toUserMessage({ text, files }, dialect, contents) : undefined,
  ];
}

function toUserMessage({ text, files = [] }: TextAndFiles, dialect: Dialect, contents: FileContents) {
  if (files.length === 0) return text.trim() ? says('user', text.toWellFormed()) : undefined;
  const parts = files.flatMap((file) => {
    const bytes = contents.get(file);
    return bytes ? toFilePart(file, bytes, dialect) : [];
  });
  if (text.trim()) parts.push({ type: 'text', text: text.toWellFormed() });
  if (parts.length === 0) return undefined;
  // A server for text alone may refuse a list of parts.
  const texts = parts.flatMap((part) => (part.type === 'text' ? part.text : []));
  return texts.length === parts.length
    ? says('user', texts.join('\n\n'))
    : { role: 'user' as const, content: parts };
}

function toResult(
  result: ToolResult,
  isOwn: boolean,
  dialect: Dialect,
  contents?: FileContents,
): LanguageModelV3ToolResultPart {
  const value = result.text.toWellFormed();
  const named = {
    type: 'tool-result' as const,
    toolCallId: wireCallId(result.callId, isOwn, dialect),
    toolName: wireToolName(result.name, dialect),
  };
  if (result.isError)
    return { ...named, output: { type: 'error-text', value: value.trim() ? value : 'The call failed.' } };
  const images = (result.files ?? []).flatMap((file) => {
    const data = contents?.get(file)?.toString('base64');
    return data ? { type: 'image-data' as const, mediaType: file.media_type, data } : [];
  });
  if (images.length === 0) return { ...named, output: { type: 'text', value } };
  return { ...named, output: { type: 'content', value: [{ type: 'text', text: value }, ...images] } };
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
