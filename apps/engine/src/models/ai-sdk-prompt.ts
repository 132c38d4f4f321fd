import type { LanguageModelV3Message, SharedV3ProviderOptions } from '@ai-sdk/provider';
import type { RequestedCall } from '@threadlog/events';
import { parseArguments } from '@threadlog/turn';
import type { Message } from '../core/messages';

/** How one provider differs from the others. */
export interface Dialect {
  provider: string;
  /** Its format holds a call's arguments as text, which can then return exactly as it was written. */
  takesArgumentsText: boolean;
  /** It can be given a schema for its answer. */
  enforcesOutput: boolean;
  toolName: (name: string) => string;
}

export function toPrompt(
  instructions: string | undefined,
  messages: readonly Message[],
  dialect: Dialect,
): LanguageModelV3Message[] {
  const system: LanguageModelV3Message[] = instructions ? [{ role: 'system', content: instructions }] : [];
  const converted = messages.map((message) => toMessage(message, dialect));
  // Providers refuse a message with nothing in it.
  return [...system, ...converted.filter(({ content }) => content.length > 0)];
}

function toMessage(message: Message, dialect: Dialect): LanguageModelV3Message {
  switch (message.role) {
    case 'user':
      return { role: 'user', content: message.text ? [{ type: 'text', text: message.text }] : [] };
    case 'tool':
      return {
        role: 'tool',
        content: message.results.map(({ callId, name, text, isError }) => ({
          type: 'tool-result',
          toolCallId: callId,
          toolName: dialect.toolName(name),
          output: { type: isError ? 'error-text' : 'text', value: text },
        })),
      };
    case 'assistant':
      return toReply(message, dialect);
  }
}

function toReply(message: Extract<Message, { role: 'assistant' }>, dialect: Dialect): LanguageModelV3Message {
  // Reasoning and signatures mean something only to the provider that made them.
  const isOwn = message.provider === dialect.provider;
  const options = (metadata: object | undefined) =>
    isOwn ? (metadata as SharedV3ProviderOptions | undefined) : undefined;
  const { openaiCompatible, ...ofText } = message.provider_metadata ?? {};
  const said = [
    ...(message.text
      ? [{ type: 'text', text: message.text, providerOptions: options(ofText) } as const]
      : []),
    ...message.calls.map(
      (call) =>
        ({
          type: 'tool-call',
          toolCallId: call.call_id,
          toolName: dialect.toolName(call.action_name),
          input: inputOf(call, dialect),
          providerOptions: options(callMetadata(call)),
        }) as const,
    ),
  ];
  // Providers refuse reasoning that leads to nothing.
  const reasoning = (isOwn && said.length > 0 ? message.reasoning : []).map(
    ({ text, provider_metadata }) =>
      ({ type: 'reasoning', text, providerOptions: options(provider_metadata) }) as const,
  );
  return {
    role: 'assistant',
    content: [...reasoning, ...said],
    providerOptions: options(openaiCompatible && { openaiCompatible }),
  };
}

/** Servers refuse a history with arguments that are no JSON object. The call's result says what was wrong. */
function inputOf({ arguments_text: text }: RequestedCall, { takesArgumentsText }: Dialect): unknown {
  const args = parseArguments(text);
  if ('problem' in args || !text.trimStart().startsWith('{')) return {};
  return takesArgumentsText ? text : args.value;
}

/** The Chat Completions package reports a Gemini signature under its own name, but reads it under Google's. */
function callMetadata({ provider_metadata }: RequestedCall): object | undefined {
  const google = provider_metadata?.['openai-compatible'] ?? provider_metadata?.openaiCompatible;
  return google ? { google } : provider_metadata;
}
