import type { LanguageModelV3, LanguageModelV3CallOptions } from '@ai-sdk/provider';
import { toPrompt } from './ai-sdk-prompt';
import type { Dialect } from './ai-sdk-prompt';
import type { Model } from './model';
import { toModelError } from './model-error';
import { readStream } from './read-stream';

export type CallSettings = Pick<
  LanguageModelV3CallOptions,
  'maxOutputTokens' | 'temperature' | 'providerOptions'
>;

/** Calls `doStream` directly: the loop is ours, and `streamText` would more than double the cost of a step. */
export function aiSdkModel(model: LanguageModelV3, dialect: Dialect, settings: CallSettings = {}): Model {
  const { providerOptions } = settings;
  // Reasoning must return from our log, not by reference to what OpenAI keeps for a while.
  // Strict mode would refuse any schema with an optional field.
  const openai = { store: false, strictJsonSchema: false, ...providerOptions?.openai };
  const isResponses = model.provider === 'openai.responses';
  return {
    provider: dialect.provider,
    name: model.modelId,
    async complete({ instructions, messages, tools, outputSchema, signal, onDelta }) {
      const { toolName } = dialect;
      try {
        const { stream } = await model.doStream({
          ...settings,
          providerOptions: isResponses ? { ...providerOptions, openai } : providerOptions,
          prompt: toPrompt(instructions, messages, dialect),
          tools: tools.map(({ name, description, inputSchema }) => ({
            type: 'function',
            name: toolName(name),
            description,
            inputSchema,
            strict: isResponses ? false : undefined,
          })),
          // Beside tools, some providers refuse a response format and others stop calling the tools.
          responseFormat:
            outputSchema?.type === 'object' && tools.length === 0 && dialect.enforcesOutput
              ? { type: 'json', schema: outputSchema }
              : undefined,
          abortSignal: signal,
          includeRawChunks: model.provider.endsWith('.chat'),
        });
        const answer = await readStream(stream, onDelta);
        for (const call of answer.calls) {
          call.action_name =
            tools.find(({ name }) => toolName(name) === call.action_name)?.name ?? call.action_name;
        }
        return answer;
      } catch (error) {
        throw toModelError(error);
      }
    },
  };
}
