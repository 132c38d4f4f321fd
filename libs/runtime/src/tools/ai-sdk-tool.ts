// Tools that the AI SDK's `tool()` has made.
import type { ModelMessage, Tool as AiSdkTool, ToolResultOutput } from '@ai-sdk/provider-utils';
import { omit } from 'es-toolkit/object';
import { LIMITS } from '@threadlog/events';
import { argumentsOf, isObject } from '@threadlog/turn';
import type { Message } from '../core/messages';
import type { AskedCall, Tool, ToolOutput } from './tool';
import { lastValueOf, resultText, resultWithFiles } from './tool-result';

/** Hints for a provider or a page, and listeners to a stream of arguments, which have no use here. */
const UNUSED = [
  ...['type', 'title', 'strict', 'metadata', '_meta', 'providerOptions', 'inputExamples', 'outputSchema'],
  ...['contextSchema', 'onInputStart', 'onInputDelta'],
];
const READ_FROM_ORIGINAL = ['inputSchema', 'needsApproval', 'toModelOutput', 'onInputAvailable'];

/** Gives the options of a tool of Threadlog's, with the original beside them. Any other value stays as it is. */
export function withOwnOptions(given: unknown): unknown {
  if (!isObject(given) || !('inputSchema' in given)) return given;
  const { inputSchema: parameters, execute, type } = given;
  if (type === 'provider') return { aiSdkTool: given };
  const own = omit(given, [...UNUSED, ...READ_FROM_ORIGINAL]);
  return { parameters, wait: execute ? undefined : 'client', ...own, aiSdkTool: given };
}

/** `ofConfig` is what Threadlog's own options beside it say. */
export function approvalOf(
  { needsApproval = false }: AiSdkTool,
  ofConfig: Tool['needsApproval'],
): Tool['needsApproval'] {
  return async (input, context, call) => {
    if (await ofConfig(input, context, call)) return true;
    return Boolean(
      typeof needsApproval === 'function'
        ? await needsApproval(input, optionsOf(call, context))
        : needsApproval,
    );
  };
}

export function executionOf(tool: AiSdkTool): NonNullable<Tool['execute']> {
  return async (input, invocation) => {
    const { context } = invocation;
    const { callId, signal } = context;
    const options = Object.assign(optionsOf({ callId, messages: () => invocation.messages() }, context), {
      abortSignal: signal,
    });
    await tool.onInputAvailable?.({ ...options, input });
    const output = await lastValueOf(await tool.execute?.(input, options), signal, invocation.onPreliminary);
    if (!tool.toModelOutput) return resultWithFiles(output, context);
    return outputOf(await tool.toModelOutput({ toolCallId: callId, input, output }));
  };
}

/** AI SDK 7 has dropped the prefix from the context's name. Few tools read the messages. */
function optionsOf(call: AskedCall, context: unknown) {
  return {
    toolCallId: call.callId,
    experimental_context: context,
    context,
    get messages() {
      const messages = call.messages();
      // The SDK leaves out the reply that has the call.
      return messages
        .slice(
          0,
          messages.findLastIndex(({ role }) => role === 'assistant'),
        )
        .map(modelMessageOf);
    },
  };
}

function modelMessageOf(message: Message): ModelMessage {
  if (message.role === 'user') return { role: 'user', content: message.text };
  if (message.role === 'tool') {
    const content = message.results.map(({ callId, name, text, isError }) => ({
      type: 'tool-result' as const,
      toolCallId: callId,
      toolName: name,
      output: { type: isError ? ('error-text' as const) : ('text' as const), value: text },
    }));
    return { role: 'tool', content };
  }
  const calls = message.calls.map(({ call_id, action_name, arguments_text: askedText }) => ({
    type: 'tool-call' as const,
    toolCallId: call_id,
    toolName: action_name,
    input: argumentsOf({ askedText }),
  }));
  return {
    role: 'assistant',
    content: [...(message.text ? [{ type: 'text' as const, text: message.text }] : []), ...calls],
  };
}

function outputOf(output: ToolResultOutput): string | ToolOutput {
  if (output.type === 'execution-denied') throw new Error(output.reason ?? 'The tool refused to run.');
  if (output.type === 'error-text' || output.type === 'error-json') throw new Error(resultText(output.value));
  if (output.type !== 'content') return resultText(output.value);
  const files: NonNullable<ToolOutput['files']> = [];
  let bytesLeft = LIMITS.fileBytes;
  const texts = output.value.map((part) => {
    if (part.type === 'text') return part.text;
    if ('url' in part) return part.url;
    if (!('data' in part) || typeof part.data !== 'string') return `[${part.type} content, not kept]`;
    const bytes = Buffer.from(part.data, 'base64');
    if (files.length === LIMITS.files || bytes.length > bytesLeft)
      return `[${part.mediaType} content, not kept]`;
    bytesLeft -= bytes.length;
    return `[${part.mediaType} content, kept as file ${files.push({ media_type: part.mediaType, bytes })}]`;
  });
  return { text: texts.join('\n'), files };
}
