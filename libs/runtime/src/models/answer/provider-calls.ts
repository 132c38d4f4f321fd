// Calls that the provider ran itself, such as a web search.
import type {
  LanguageModelV3ToolCall,
  LanguageModelV3ToolResult,
  SharedV3ProviderOptions,
} from '@ai-sdk/provider';
import { parseOutput } from '@threadlog/turn';
import { reasoningSourceOf } from '../blocks';
import type { Block } from '../blocks';
import type { ModelAnswer } from '../model';
import type { AssistantMessage } from '../request/reply';

export type ProviderPart = LanguageModelV3ToolCall | LanguageModelV3ToolResult;

export function toProviderCalls(
  blocks: readonly (Block<unknown> | ProviderPart)[],
): ModelAnswer['provider_calls'] {
  const calls: NonNullable<ModelAnswer['provider_calls']> = [];
  for (const block of blocks) {
    if (block.type === 'tool-call') calls.push({ provider_call_id: block.toolCallId, ...asRequested(block) });
    if (block.type !== 'tool-result') continue;
    const { toolCallId, result, isError } = block;
    const call = calls.findLast(({ provider_call_id }) => provider_call_id === toolCallId);
    const output = typeof result === 'string' ? result : JSON.stringify(result);
    if (call) Object.assign(call, { output, is_error: isError });
  }
  return calls.length > 0 ? calls : undefined;
}

/** The Anthropic package renames the code execution tools to one, and moves the real name into the arguments. */
function asRequested({ toolName, input }: LanguageModelV3ToolCall) {
  const moved = toolName === 'code_execution' && /^\{"type": ?"(\w+_code_execution)",/.exec(input);
  if (!moved) return { action_name: toolName, arguments_text: input };
  return { action_name: moved[1] ?? toolName, arguments_text: `{${input.slice(moved[0].length)}` };
}

/** A block of a paused answer, as it returns to the provider. */
export function returnedPart(block: Block<unknown> | ProviderPart): AssistantMessage['content'] {
  if (block.type === 'call') return [];
  if (block.type === 'text' || block.type === 'reasoning') {
    const isLeftOut = block.type === 'text' ? block.text.trim() === '' : reasoningSourceOf(block) === 'tags';
    const providerOptions = block.provider_metadata as SharedV3ProviderOptions | undefined;
    return isLeftOut ? [] : [{ type: block.type, text: block.text, providerOptions }];
  }
  const named = {
    toolCallId: block.toolCallId,
    toolName: block.toolName,
    providerOptions: block.providerMetadata,
  };
  if (block.type === 'tool-call')
    return [{ type: 'tool-call', ...named, input: parseOutput(block.input) ?? {}, providerExecuted: true }];
  return [
    {
      type: 'tool-result',
      ...named,
      output: { type: block.isError ? 'error-json' : 'json', value: block.result },
    },
  ];
}
