import type {
  LanguageModelV3CallOptions,
  LanguageModelV3Message,
  SharedV3ProviderOptions,
} from '@ai-sdk/provider';
import { omit } from 'es-toolkit/object';
import { isObject } from '@threadlog/turn';
import type { ModelRequest } from '../model';
import { isGemini } from './dialect';
import type { Dialect } from './dialect';
import type { FileContents } from './files';
import { toPrompt } from './prompt';
import { adaptSchema } from './schema';
import { BRANCHES } from './schema-walk';
import type { Schema } from './schema-walk';
import type { WireTools } from './tools';

export type CallSettings = Pick<
  LanguageModelV3CallOptions,
  'maxOutputTokens' | 'temperature' | 'providerOptions'
>;

/** The one step from a conversation to a request for one provider. It is pure, and the log stays as it is. */
export function toCallOptions(
  request: ModelRequest & { contents?: FileContents },
  dialect: Dialect,
  tools: WireTools,
  settings: CallSettings,
): LanguageModelV3CallOptions {
  const prompt = toPrompt(request.instructions, request.messages, dialect, request.contents);
  return {
    ...settings,
    providerOptions: providerOptionsFor(prompt, dialect, settings.providerOptions),
    prompt,
    tools: tools.definitions(request.tools),
    responseFormat: responseFormatOf(request, dialect),
    abortSignal: request.signal,
  };
}

function providerOptionsFor(
  prompt: LanguageModelV3Message[],
  dialect: Dialect,
  given?: SharedV3ProviderOptions,
) {
  // Reasoning must return from our log, not by reference to what OpenAI keeps for a while.
  if (dialect.isResponsesApi)
    return { ...given, openai: { store: false, strictJsonSchema: false, ...given?.openai } };
  const anthropic = given?.anthropic ?? {};
  const thinks = isObject(anthropic.thinking) && anthropic.thinking.type === 'enabled';
  return thinks && beganWithoutThinking(prompt)
    ? { ...given, anthropic: omit(anthropic, ['thinking']) }
    : given;
}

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
