import type { LanguageModelV3CallOptions } from '@ai-sdk/provider';
import { omit } from 'es-toolkit/object';
import { lazy } from '../../lazy';

/** The provider package's own options. Any other goes into the request as it is. */
const KNOWN_OPTIONS = ['user', 'reasoningEffort', 'textVerbosity', 'strictJsonSchema'];

/** A streamed Chat Completions request. A test holds it to the one that the provider package would send. */
export function chatBody(model: string, includeUsage: boolean, options: LanguageModelV3CallOptions): object {
  const { convertToOpenAICompatibleChatMessages, prepareTools } = lazy('@ai-sdk/openai-compatible/internal');
  const { providerOptions = {} } = options;
  const given = { ...providerOptions['openai-compatible'], ...providerOptions.openaiCompatible };
  return {
    model,
    user: given.user,
    max_tokens: options.maxOutputTokens,
    temperature: options.temperature,
    ...omit(given, KNOWN_OPTIONS),
    ...(given.reasoningEffort !== undefined && { reasoning_effort: given.reasoningEffort }),
    verbosity: given.textVerbosity,
    messages: convertToOpenAICompatibleChatMessages(options.prompt),
    tools: prepareTools({ tools: options.tools }).tools,
    tool_choice: undefined,
    stream: true,
    stream_options: includeUsage ? { include_usage: true } : undefined,
  };
}
