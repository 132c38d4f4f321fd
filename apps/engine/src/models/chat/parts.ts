import type { LanguageModelV3StreamPart } from '@ai-sdk/provider';
import { StreamingToolCallTracker } from '@ai-sdk/provider-utils';
import { isObject } from '@threadlog/turn';
import { lazy } from '../../lazy';
import { missingFinishReason } from '../answer/answer-reader';
import { checkChunk } from './chunk';
import type { CallPiece, Chunk } from './chunk';

type Kind = 'text' | 'reasoning';

const textsIn = (blocks: unknown): string =>
  Array.isArray(blocks)
    ? blocks
        .map((block) =>
          isObject(block) && block.type === 'text' && typeof block.text === 'string' ? block.text : '',
        )
        .join('')
    : '';

/** Turns Chat Completions chunks into the parts that a provider package gives. */
export class ChatParts {
  private readonly calls: StreamingToolCallTracker<CallPiece>;
  /** By index. Some servers send a call's first arguments before its name. */
  private readonly unnamed = new Map<number, CallPiece>();
  private readonly named = new Set<number>();
  private writing?: Kind;
  private finishReason?: string | null;
  private usage?: Chunk['usage'];
  private hasRefused = false;

  /** Gemini's signatures are kept under `metadataKey`. */
  constructor(
    private readonly emit: (part: LanguageModelV3StreamPart) => void,
    metadataKey: string,
  ) {
    this.calls = new StreamingToolCallTracker<CallPiece>(
      { enqueue: emit },
      {
        extractMetadata: ({ extra_content }) => {
          const thoughtSignature = extra_content?.google?.thought_signature;
          return thoughtSignature ? { [metadataKey]: { thoughtSignature } } : undefined;
        },
        buildToolCallProviderMetadata: (metadata) => metadata,
      },
    );
  }

  read(rawValue: unknown): void {
    this.emit({ type: 'raw', rawValue });
    const { choices, usage } = checkChunk(rawValue);
    const { delta, finish_reason } = choices[0] ?? {};
    this.usage = usage ?? this.usage;
    this.finishReason = finish_reason ?? this.finishReason;
    if (!delta) return;

    this.write('reasoning', delta.reasoning_content ?? delta.reasoning);
    if (typeof delta.content === 'string') this.write('text', delta.content);
    else for (const block of delta.content ?? []) this.readBlock(block);
    if (typeof delta.refusal === 'string' && delta.refusal !== '') {
      this.hasRefused = true;
      this.write('text', delta.refusal);
    }
    for (const piece of delta.tool_calls ?? []) this.readCall(piece);
  }

  end(): void {
    const { convertOpenAICompatibleChatUsage, mapOpenAICompatibleFinishReason } = lazy(
      '@ai-sdk/openai-compatible/internal',
    );
    this.stopWriting();
    for (const piece of this.unnamed.values()) this.calls.processDelta(piece);
    this.calls.flush();
    const raw = this.finishReason ?? undefined;
    if (raw === undefined) this.emit({ type: 'error', error: missingFinishReason() });
    const unified = mapOpenAICompatibleFinishReason(raw, { hasRefusal: this.hasRefused });
    this.emit({
      type: 'finish',
      finishReason: { unified, raw },
      usage: convertOpenAICompatibleChatUsage(this.usage),
    });
  }

  private readBlock(block: unknown): void {
    if (isObject(block) && block.type === 'thinking') this.write('reasoning', textsIn(block.thinking));
    else this.write('text', textsIn([block]));
  }

  private write(kind: Kind, delta: string | null | undefined): void {
    if (!delta) return;
    if (this.writing !== kind) {
      this.stopWriting();
      this.writing = kind;
      this.emit({ type: `${kind}-start`, id: kind });
    }
    this.emit({ type: `${kind}-delta`, id: kind, delta });
  }

  private stopWriting(): void {
    if (this.writing) this.emit({ type: `${this.writing}-end`, id: this.writing });
    this.writing = undefined;
  }

  private readCall(piece: CallPiece): void {
    if (this.writing === 'reasoning') this.stopWriting();
    const { index } = piece;
    if (typeof index !== 'number' || this.named.has(index)) return this.calls.processDelta(piece);
    const before = this.unnamed.get(index);
    const { name, arguments: more } = piece.function;
    const joined = {
      index,
      id: before?.id ?? piece.id,
      function: { name, arguments: (before?.function.arguments ?? '') + (more ?? '') },
      extra_content: before?.extra_content ?? piece.extra_content,
    };
    if (typeof name !== 'string') return void this.unnamed.set(index, joined);
    this.unnamed.delete(index);
    this.named.add(index);
    this.calls.processDelta(joined);
  }
}
