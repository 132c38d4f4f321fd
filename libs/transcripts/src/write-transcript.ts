import { parse, stringify } from 'lossless-json';
import { asParagraphs } from '@threadlog/turn';
import { isObject } from './fields';
import { anthropicContent, openAiContent } from './file-parts';
import { outlineJson } from './json-outline';
import type { Transcript, TranscriptCall, TranscriptStep, TranscriptTurn } from './types';

export const TRANSCRIPT_FORMATS = ['openai', 'anthropic'] as const;
export type TranscriptFormat = (typeof TRANSCRIPT_FORMATS)[number];

/** JSON on one line, so that several make JSON Lines. Reading it gives the transcript back, but for its files. */
export function writeTranscript({ system, turns }: Transcript, format: TranscriptFormat): string {
  if (format === 'anthropic')
    return stringify({ system, messages: messages(turns, anthropicMessages, anthropicContent) }) ?? '';
  const prompt = system === undefined ? [] : [{ role: 'system', content: system }];
  return JSON.stringify({ messages: [...prompt, ...messages(turns, openAiMessages, openAiContent)] });
}

function messages(
  turns: TranscriptTurn[],
  ofStep: (step: TranscriptStep) => object[],
  contentOf: typeof openAiContent,
): object[] {
  return turns.flatMap(({ user, files, steps }, index) => {
    const assistantOpens = index === 0 && user === '' && !files && steps.length > 0;
    return [
      ...(assistantOpens ? [] : [{ role: 'user', content: contentOf(user, files) }]),
      ...steps.flatMap(ofStep),
    ];
  });
}

function openAiMessages({ text, reasoning, calls, cutBy }: TranscriptStep): object[] {
  const needsBlocks = reasoning.length > 1 || reasoning.some((part) => part.signature ?? part.redacted);
  const reply = {
    role: 'assistant',
    content: text === '' && calls.length > 0 ? null : text,
    reasoning_content: asParagraphs(reasoning) || undefined,
    finish_reason: cutBy?.replace('-', '_'),
    ...(needsBlocks && { thinking_blocks: reasoning.map(thinkingBlock) }),
    ...(calls.length > 0 && {
      tool_calls: calls.map(({ id, name, argumentsText }) => ({
        id,
        type: 'function',
        function: { name, arguments: argumentsText },
      })),
    }),
  };
  return [reply, ...calls.flatMap(toolMessage)];
}

function toolMessage({ id, result }: TranscriptCall): object | [] {
  if (!result) return [];
  // The form has no error flag, so one is added only where the wording would mislead.
  const flag = result.isError !== result.text.startsWith('Error') && { is_error: result.isError };
  return { role: 'tool', tool_call_id: id, content: openAiContent(result.text, result.files), ...flag };
}

const STOP_REASONS = { length: 'max_tokens', 'content-filter': 'refusal' };

function anthropicMessages({ text, reasoning, calls, cutBy }: TranscriptStep): object[] {
  const content = [
    ...reasoning.map(thinkingBlock),
    ...(text === '' ? [] : [{ type: 'text', text }]),
    ...calls.map(({ id, name, argumentsText }) => ({
      type: 'tool_use',
      id,
      name,
      input: inputOf(argumentsText),
    })),
  ];
  const results = calls.flatMap(({ id, result }) =>
    result
      ? {
          type: 'tool_result',
          tool_use_id: id,
          content: anthropicContent(result.text, result.files),
          ...(result.isError && { is_error: true }),
        }
      : [],
  );
  return [
    { role: 'assistant', content, stop_reason: cutBy && STOP_REASONS[cutBy] },
    ...(results.length > 0 ? [{ role: 'user', content: results }] : []),
  ];
}

function thinkingBlock({ text, signature, redacted }: TranscriptStep['reasoning'][number]): object {
  return redacted === undefined
    ? { type: 'thinking', thinking: text, signature }
    : { type: 'redacted_thinking', data: redacted };
}

/** The levels that a transcript has around a call's input. */
const ENCLOSING = '[[[[[';

/** Arguments that could not be read back as an object stay text, so that nothing is lost. */
function inputOf(argumentsText: string): unknown {
  if (argumentsText.trim() === '') return {};
  if (outlineJson(ENCLOSING + argumentsText).tooDeep) return argumentsText;
  try {
    return isObject(JSON.parse(argumentsText)) ? parse(argumentsText) : argumentsText;
  } catch {
    return argumentsText;
  }
}
