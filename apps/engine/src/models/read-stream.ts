import { InvalidResponseDataError } from '@ai-sdk/provider';
import type { LanguageModelV3StreamPart, LanguageModelV3Usage } from '@ai-sdk/provider';
import { LIMITS, NO_USAGE } from '@threadlog/events';
import type { Reasoning } from '@threadlog/events';
import type { ProviderCall } from '../core/steps';
import { ChatChunks } from './chat-chunks';
import { mergeMetadata, storableMetadata } from './metadata';
import type { Metadata } from './metadata';
import type { ModelAnswer, ModelRequest } from './model';
import { droppedStream, ModelError } from './model-error';

type Part<Type> = Extract<LanguageModelV3StreamPart, { type: Type }>;

/** Counted for each call's part beside its text, so that a stream of empty calls reaches the limit too. */
const CALL_SIZE = 256;

export async function readStream(
  stream: ReadableStream<LanguageModelV3StreamPart>,
  onDelta: ModelRequest['onDelta'],
): Promise<ModelAnswer> {
  const reader = new AnswerReader(onDelta);
  for await (const part of stream) reader.read(part);
  return reader.answer();
}

class AnswerReader {
  private text = '';
  private textMetadata: Metadata;
  private readonly reasoning: Reasoning[] = [];
  private readonly thoughts = new Map<string, Reasoning>();
  private readonly calls: ProviderCall[] = [];
  private readonly unclosedCalls = new Map<string, ProviderCall>();
  private readonly providerCalls: NonNullable<ModelAnswer['provider_calls']> = [];
  private readonly chat = new ChatChunks();
  private finish?: Part<'finish'>;
  private lacksFinishReason = false;
  private size = 0;

  constructor(private readonly onDelta: ModelRequest['onDelta']) {}

  read(part: LanguageModelV3StreamPart): void {
    this.size += this.sizeOf(part);
    if (this.size > LIMITS.modelReplyBytes) {
      throw new ModelError(`its reply is over the limit of ${LIMITS.modelReplyBytes} bytes.`);
    }
    switch (part.type) {
      case 'raw':
        return this.chat.saw(part.rawValue);
      case 'text-start':
      case 'text-delta':
      case 'text-end':
        return this.readText(part);
      case 'reasoning-start':
      case 'reasoning-delta':
      case 'reasoning-end':
        return this.readReasoning(part);
      case 'tool-input-start':
        if (!part.providerExecuted) this.unclosedCalls.set(part.id, this.startCall(part.id, part.toolName));
        return;
      case 'tool-input-delta': {
        const call = this.unclosedCalls.get(part.id);
        if (call) call.arguments_text += part.delta;
        return;
      }
      case 'tool-call':
        return this.closeCall(part);
      case 'tool-result':
        return this.readProviderResult(part);
      case 'finish':
        this.finish = part;
        return;
      case 'error':
        if (!isMissingFinishReason(part.error)) throw part.error;
        this.lacksFinishReason = true;
    }
  }

  answer(): ModelAnswer {
    const { finish, text, reasoning, calls, providerCalls, chat } = this;
    if (!finish) throw droppedStream();
    const finish_reason = this.finishReason(finish);
    for (const call of this.unclosedCalls.values()) call.cut_off = true;
    // No arguments at all would otherwise pass for `{}`.
    const last = calls.at(-1);
    if (finish_reason === 'length' && last?.arguments_text.trim() === '') last.cut_off = true;
    const details = chat.reasoningDetails.length > 0 && {
      openaiCompatible: { reasoning_details: chat.reasoningDetails },
    };
    return {
      text,
      reasoning,
      calls,
      provider_calls: providerCalls.length > 0 ? providerCalls : undefined,
      provider_metadata: storableMetadata(details) ?? this.textMetadata,
      finish_reason,
      ...usageOf(finish.usage),
    };
  }

  private sizeOf(part: LanguageModelV3StreamPart): number {
    if ('delta' in part) return part.delta.length;
    if (part.type === 'tool-input-start') return CALL_SIZE;
    const isWholeCall = part.type === 'tool-call' && !this.unclosedCalls.has(part.toolCallId);
    return isWholeCall ? CALL_SIZE + String(part.input).length : 0;
  }

  private finishReason({ finishReason: { unified, raw } }: Part<'finish'>): string {
    if (this.lacksFinishReason && this.chat.endsWithUsage) return 'other';
    if (this.lacksFinishReason || (unified === 'other' && raw === undefined)) throw droppedStream();
    if (unified === 'error') throw new ModelError(`it ended its answer with ${raw ?? 'an error'}.`, true);
    if (unified === 'content-filter' && this.text === '' && this.calls.length === 0) {
      throw new ModelError(`the provider's content filter blocked the answer (${raw ?? unified}).`);
    }
    return unified;
  }

  private readText(part: Part<`text-${string}`>): void {
    this.textMetadata = mergeMetadata(this.textMetadata, part.providerMetadata);
    if (part.type !== 'text-delta') return;
    this.onDelta('text', part.delta);
    this.text += part.delta;
  }

  private readReasoning(part: Part<`reasoning-${string}`>): void {
    let thought = this.thoughts.get(part.id);
    if (!thought || part.type === 'reasoning-start') {
      this.reasoning.push((thought = { text: '' }));
      this.thoughts.set(part.id, thought);
    }
    thought.provider_metadata = mergeMetadata(thought.provider_metadata, part.providerMetadata);
    if (part.type !== 'reasoning-delta') return;
    this.onDelta('reasoning', part.delta);
    thought.text += part.delta;
  }

  private startCall(id: string, action_name: string): ProviderCall {
    const call = { id: this.chat.takeCallId(action_name) ?? id, action_name, arguments_text: '' };
    this.calls.push(call);
    return call;
  }

  private closeCall({
    toolCallId,
    toolName,
    input,
    providerExecuted,
    providerMetadata,
  }: Part<'tool-call'>): void {
    const started = this.unclosedCalls.get(toolCallId);
    this.unclosedCalls.delete(toolCallId);
    if (providerExecuted) {
      if (started) this.calls.splice(this.calls.indexOf(started), 1);
      this.providerCalls.push({ provider_call_id: toolCallId, ...asRequested(toolName, input) });
      return;
    }
    const call = started ?? this.startCall(toolCallId, toolName);
    // Packages write `{}` for a call that streamed no arguments, which hides that it may have been cut off.
    if (!(started?.arguments_text === '' && input === '{}')) call.arguments_text = input;
    call.provider_metadata = storableMetadata(providerMetadata);
  }

  private readProviderResult({ toolCallId, result, isError }: Part<'tool-result'>): void {
    const call = this.providerCalls.findLast(({ provider_call_id }) => provider_call_id === toolCallId);
    if (!call) return;
    call.output = typeof result === 'string' ? result : JSON.stringify(result);
    call.is_error = isError;
  }
}

/** The Anthropic package renames the code execution tools to one, and moves the real name into the arguments. */
function asRequested(name: string, input: string) {
  const moved = name === 'code_execution' && /^\{"type": ?"(\w+_code_execution)",/.exec(input);
  if (!moved) return { action_name: name, arguments_text: input };
  return { action_name: moved[1] ?? name, arguments_text: `{${input.slice(moved[0].length)}` };
}

function isMissingFinishReason(error: unknown): boolean {
  return InvalidResponseDataError.isInstance(error) && error.message.includes('without a finish reason');
}

/** Counts that the packages leave in the provider's own form. */
interface RawUsage {
  prompt_tokens_details?: { cache_write_tokens?: number };
  cache_creation?: { ephemeral_1h_input_tokens?: number };
}

function usageOf({
  inputTokens,
  outputTokens,
  raw,
}: LanguageModelV3Usage): Pick<ModelAnswer, 'usage' | 'metering'> {
  if (inputTokens.total === undefined && outputTokens.total === undefined) {
    return { usage: NO_USAGE, metering: { isUnreported: true } };
  }
  const { prompt_tokens_details, cache_creation } = (raw ?? {}) as RawUsage;
  return {
    usage: {
      input_tokens: count(inputTokens.total),
      output_tokens: count(outputTokens.total),
      cache_read_tokens: count(inputTokens.cacheRead),
      cache_write_tokens: count(inputTokens.cacheWrite ?? prompt_tokens_details?.cache_write_tokens),
    },
    metering: { hourCacheWriteTokens: count(cache_creation?.ephemeral_1h_input_tokens) },
  };
}

/** The log refuses any other number, and the step could then never be recorded. */
const count = (tokens = 0) =>
  Number.isSafeInteger(Math.round(tokens)) ? Math.max(0, Math.round(tokens)) : 0;
