import type {
  LanguageModelV3CallOptions,
  LanguageModelV3Message,
  SharedV3ProviderOptions,
} from '@ai-sdk/provider';
import { mapValues, omitBy, toMerged } from 'es-toolkit/object';
import type { RequestedCall } from '@threadlog/events';
import { isObject } from '@threadlog/turn';
import type { Message } from '../../core/messages';
import { decoded } from '../../tools/encoded-json';
import type { ModelRequest } from '../model';
import { isChatCompletions, isCompatible, isGemini } from './dialect';
import type { Dialect } from './dialect';
import type { FileContents } from './files';
import { toPrompt } from './prompt';
import { hasCacheSetting, withCacheMarks } from './prompt-cache';
import { adaptSchema } from './schema';
import { BRANCHES } from './schema-walk';
import type { Schema } from './schema-walk';
import type { WireTools } from './tools';

export type CallSettings = Pick<
  LanguageModelV3CallOptions,
  'maxOutputTokens' | 'temperature' | 'providerOptions' | 'headers'
>;

/** The one step from a conversation to a request for one provider. It is pure, and the log stays as it is. */
export function toCallOptions(
  request: ModelRequest & { contents?: FileContents },
  dialect: Dialect,
  tools: WireTools,
  settings: CallSettings,
): LanguageModelV3CallOptions {
  const { rules } = dialect;
  const prompt = toPrompt(
    request.instructions,
    request.messages.map(withArgumentsEncodedOnce),
    dialect,
    request.contents,
  );
  const sent = {
    prompt: rules.takesSystem ? prompt : withoutSystem(prompt),
    tools: tools.definitions(request.tools),
  };
  const providerOptions = providerOptionsFor(prompt, dialect, settings.providerOptions);
  const isMarked = rules.promptCache && !request.isOneOff && !hasCacheSetting(providerOptions);
  return {
    ...withOutputLimit({ ...settings, providerOptions }, dialect),
    temperature: rules.takesTemperature ? settings.temperature : undefined,
    ...(isMarked ? withCacheMarks(sent, dialect) : sent),
    responseFormat: responseFormatOf(request, dialect),
    abortSignal: request.signal,
  };
}

/** Arguments that are no object are sent as `{}`, and the model would not see what a call ran with. */
function withArgumentsEncodedOnce(message: Message): Message {
  const isEncodedTwice = ({ arguments_text }: RequestedCall) => arguments_text.trimStart().startsWith('"');
  if (message.role !== 'assistant' || !message.calls.some(isEncodedTwice)) return message;
  const calls = message.calls.map((call) =>
    isEncodedTwice(call)
      ? { ...call, arguments_text: JSON.stringify(decoded(call.arguments_text) ?? {}) }
      : call,
  );
  return { ...message, calls };
}

function withoutSystem(prompt: LanguageModelV3Message[]): LanguageModelV3Message[] {
  const [system, first, ...rest] = prompt;
  if (system?.role !== 'system' || first?.role !== 'user') return prompt;
  // A server for text alone may refuse a list of parts.
  const [opening, ...others] = first.content;
  const content =
    opening?.type === 'text'
      ? [{ ...opening, text: `${system.content}\n\n${opening.text}` }, ...others]
      : [{ type: 'text' as const, text: system.content }, ...first.content];
  return [{ ...first, content }, ...rest];
}

function withOutputLimit(settings: CallSettings, dialect: Dialect): CallSettings {
  const { maxOutputTokens: limit, providerOptions = {}, ...others } = settings;
  const isRenamed = dialect.rules.outputLimit === 'max_completion_tokens' && isChatCompletions(dialect);
  if (limit === undefined || !isRenamed) return settings;
  // The package for compatible servers sends on what it finds under its name. OpenAI's and Azure's have an option.
  const asField = { [dialect.provider]: { max_completion_tokens: limit } };
  const asOption = isCompatible(dialect) ? {} : { openai: { maxCompletionTokens: limit } };
  return { ...others, providerOptions: toMerged(toMerged(asField, asOption), providerOptions) };
}

function providerOptionsFor(
  prompt: LanguageModelV3Message[],
  dialect: Dialect,
  given?: SharedV3ProviderOptions,
) {
  // Reasoning must return from our log, not by reference to what OpenAI keeps for a while.
  if (dialect.isResponsesApi)
    return { ...given, openai: { store: false, strictJsonSchema: false, ...given?.openai } };
  if (!given || !beganWithoutThinking(prompt)) return given;
  const isClaude = dialect.model.includes('claude');
  return mapValues(given, (options, provider) =>
    provider === 'anthropic' || (isClaude && dialect.isModelObject)
      ? omitBy(options, turnsThinkingOn)
      : options,
  );
}

/** The second name is Bedrock's. */
const turnsThinkingOn = (value: unknown, name: string) =>
  ['thinking', 'reasoningConfig'].includes(name) && isObject(value) && value.type === 'enabled';

/** Anthropic cannot start to think in the middle of a turn, as it would have to in one that another model began. */
function beganWithoutThinking(prompt: LanguageModelV3Message[]): boolean {
  const first = prompt[prompt.findLastIndex(({ role }) => role === 'user') + 1];
  return first?.role === 'assistant' && first.content[0]?.type !== 'reasoning';
}

const ENFORCING_OUTPUT = ['anthropic', 'openai', 'google'];

/** Beside tools, some providers refuse a response format and others stop calling the tools. */
function responseFormatOf({ outputSchema, tools }: ModelRequest, dialect: Dialect) {
  const isPlainObject =
    outputSchema?.type === 'object' && !BRANCHES.some((keyword) => keyword in outputSchema);
  if (!isPlainObject || tools.length > 0 || !ENFORCING_OUTPUT.includes(dialect.provider)) return undefined;
  return { type: 'json' as const, schema: adaptSchema(outputSchema as Schema, isGemini(dialect)) };
}
