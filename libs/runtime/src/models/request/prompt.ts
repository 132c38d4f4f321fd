import type { LanguageModelV3Message, LanguageModelV3ToolResultPart } from '@ai-sdk/provider';
import type { StoredFile } from '@threadlog/events';
import { filesOf } from '../../core/messages';
import type { Message, TextAndFiles, ToolResult } from '../../core/messages';
import type { Dialect } from './dialect';
import { fitsInResult, isImage, toFilePart } from './files';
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
  const content = results.map((result) => toResult(result, isOwn, dialect, contents));
  const files = filesOf(message).filter((file) => !fitsInResult(file, dialect));
  const kind = files.every(isImage) ? 'images' : 'files';
  const text = `[These ${kind} are from the results of the tool calls above, in order. The user did not send them.]`;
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
  contents: FileContents,
): LanguageModelV3ToolResultPart {
  const value = result.text.toWellFormed();
  const named = {
    type: 'tool-result' as const,
    toolCallId: wireCallId(result.callId, isOwn, dialect),
    toolName: wireToolName(result.name, dialect),
  };
  if (result.isError)
    return { ...named, output: { type: 'error-text', value: value.trim() ? value : 'The call failed.' } };
  const parts = (result.files ?? []).flatMap((file) => {
    const bytes = fitsInResult(file, dialect) ? contents.get(file) : undefined;
    return bytes ? toResultPart(file, bytes.toString('base64')) : [];
  });
  if (parts.length === 0) return { ...named, output: { type: 'text', value } };
  return { ...named, output: { type: 'content', value: [{ type: 'text', text: value }, ...parts] } };
}

function toResultPart(file: StoredFile, data: string) {
  const mediaType = file.media_type;
  if (isImage(file)) return { type: 'image-data' as const, mediaType, data };
  // OpenAI needs a name, and the package's own has no ending by which to tell the type.
  return { type: 'file-data' as const, mediaType, data, filename: file.filename ?? 'document.pdf' };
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
