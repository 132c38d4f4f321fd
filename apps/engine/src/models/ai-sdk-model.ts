import type { LanguageModelV3, LanguageModelV3StreamPart, LanguageModelV3Usage } from '@ai-sdk/provider';
import { NO_USAGE } from '@threadlog/events';
import type { Reasoning, Usage } from '@threadlog/events';
import { toPrompt } from './ai-sdk-prompt';
import type { Model, ModelAnswer, ModelRequest } from './model';
import { WireIds } from './wire-ids';

/** Calls `doStream` directly: the loop is ours, and `streamText` would more than double the cost of a step. */
export function aiSdkModel(provider: string, model: LanguageModelV3): Model {
  return {
    provider,
    name: model.modelId,
    async complete({ instructions, messages, tools, signal, onDelta }) {
      const { stream } = await model.doStream({
        prompt: toPrompt(instructions, messages),
        tools: tools.map(({ name, description, inputSchema }) => ({
          type: 'function',
          name,
          description,
          inputSchema,
        })),
        abortSignal: signal,
        includeRawChunks: provider === 'openai-compatible',
      });
      return collect(stream, onDelta);
    },
  };
}

async function collect(stream: ReadableStream<LanguageModelV3StreamPart>, onDelta: ModelRequest['onDelta']) {
  const answer: ModelAnswer = { text: '', reasoning: [], calls: [], usage: NO_USAGE, cost_usd: null };
  let thought: Reasoning | undefined;
  const wireIds = new WireIds();
  for await (const part of stream) {
    switch (part.type) {
      case 'raw':
        wireIds.sawChunk(part.rawValue);
        break;
      case 'tool-input-start':
        wireIds.sawCallStart(part.id, part.toolName);
        break;
      case 'text-delta':
        onDelta('text', part.delta);
        answer.text += part.delta;
        break;
      case 'reasoning-start':
        answer.reasoning.push((thought = { text: '' }));
        break;
      case 'reasoning-delta':
        onDelta('reasoning', part.delta);
        if (thought) thought.text += part.delta;
        break;
      case 'tool-call': {
        const { toolCallId, toolName: action_name, input, providerMetadata } = part;
        answer.calls.push({
          id: wireIds.of(toolCallId),
          action_name,
          arguments_text: input,
          provider_metadata: providerMetadata,
        });
        break;
      }
      case 'finish':
        answer.usage = toUsage(part.usage);
        answer.finish_reason = part.finishReason.unified;
        break;
      case 'error':
        throw part.error;
    }
  }
  return answer;
}

function toUsage({ inputTokens, outputTokens }: LanguageModelV3Usage): Usage {
  return {
    input_tokens: inputTokens.total ?? 0,
    output_tokens: outputTokens.total ?? 0,
    cache_read_tokens: inputTokens.cacheRead ?? 0,
    cache_write_tokens: inputTokens.cacheWrite ?? 0,
  };
}
