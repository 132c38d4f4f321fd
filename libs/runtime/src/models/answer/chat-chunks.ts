import { wordOfEnding } from './ending';

interface WireCall {
  id?: unknown;
  function?: { name?: unknown };
}

interface ReasoningDetail {
  type?: string;
  index?: number;
  text?: string;
  summary?: string;
}

interface WireDelta {
  content?: unknown;
  tool_calls?: WireCall[];
  reasoning_details?: ReasoningDetail[];
  reasoning_content?: unknown;
  reasoning?: unknown;
}

interface ChatChunk {
  choices?: { delta?: WireDelta; finish_reason?: unknown; native_finish_reason?: unknown }[];
  usage?: unknown;
}

/** Reads from raw Chat Completions chunks what the provider package drops or replaces. */
export class ChatChunks {
  /** OpenRouter's signed reasoning, which it wants back. */
  readonly reasoningDetails: ReasoningDetail[] = [];
  /** Usage that is reported once, at the end, shows that a stream with no finish reason is whole. */
  endsWithFinalUsage = false;
  /** The package takes the last one, even if that is empty. */
  finishReason?: string;
  /** OpenRouter passes on what the provider behind it said. */
  nativeFinishReason?: string;
  /** DeepSeek wants this key back even if it was empty. */
  hadReasoningContent = false;
  private hadReasoning = false;
  private hadUsage = false;
  private hadOutput = false;
  private announced: WireCall[] = [];

  saw(raw: unknown): void {
    const chunk = raw as ChatChunk | undefined;
    const choice = chunk?.choices?.[0];
    const { tool_calls: calls, reasoning_details: details, ...delta } = choice?.delta ?? {};
    this.finishReason = wordOfEnding(choice?.finish_reason) ?? this.finishReason;
    this.nativeFinishReason = wordOfEnding(choice?.native_finish_reason) ?? this.nativeFinishReason;
    this.hadReasoningContent ||= typeof delta.reasoning_content === 'string';
    this.hadReasoning ||= typeof delta.reasoning === 'string';
    this.announced = Array.isArray(calls) ? [...calls] : [];
    const hasOutput = Boolean(delta.content) || this.announced.length > 0;
    // Perplexity and vLLM can report usage on every chunk, so on the first output it proves nothing either.
    const mayBeRunningCount = choice !== undefined && (this.hadUsage || (hasOutput && !this.hadOutput));
    this.endsWithFinalUsage = Boolean(chunk?.usage) && !mayBeRunningCount;
    this.hadUsage ||= Boolean(chunk?.usage);
    this.hadOutput ||= hasOutput;
    if (Array.isArray(details)) for (const detail of details) this.addDetail(detail);
  }

  /** OpenRouter, which sends details, takes its reasoning back under either name. */
  get usesReasoningField(): boolean {
    return this.hadReasoning && !this.hadReasoningContent && this.reasoningDetails.length === 0;
  }

  /** The id that was sent for the call now starting. The package replaces one that repeats within a step. */
  takeCallId(name: string): string | undefined {
    const index = this.announced.findIndex((call) => call.function?.name === name);
    const id = index < 0 ? undefined : this.announced.splice(index, 1)[0]?.id;
    return typeof id === 'string' && id !== '' ? id : undefined;
  }

  /** A signature holds for a block's whole text, so its pieces are joined again. */
  private addDetail(detail: ReasoningDetail): void {
    const last = this.reasoningDetails.at(-1);
    const field = detail.type === 'reasoning.summary' ? 'summary' : 'text';
    if (
      last &&
      detail.type !== 'reasoning.encrypted' &&
      last.type === detail.type &&
      last.index === detail.index
    ) {
      Object.assign(last, detail, { [field]: (last[field] ?? '') + (detail[field] ?? '') });
    } else this.reasoningDetails.push({ ...detail });
  }
}
