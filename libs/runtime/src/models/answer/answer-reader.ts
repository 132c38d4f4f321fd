import { InvalidResponseDataError } from '@ai-sdk/provider';
import type { LanguageModelV3FinishReason, LanguageModelV3StreamPart } from '@ai-sdk/provider';
import { remove } from 'es-toolkit/array';
import { LIMITS } from '@threadlog/events';
import { isObject } from '@threadlog/turn';
import type { ProviderCall } from '../../core/steps';
import { markSource, orderOf, reasoningSourceOf } from '../blocks';
import type { Block } from '../blocks';
import type { Bill, ModelAnswer, ModelRequest } from '../model';
import { droppedStream, ModelError } from '../model-error';
import type { AssistantMessage } from '../request/reply';
import { billOf } from './bill';
import { ChatChunks } from './chat-chunks';
import { endingOf, isWhole, unfinishedStatusIn, wordOfEnding } from './ending';
import type { Ending } from './ending';
import type { Habits } from './habits';
import { mergeMetadata, storableMetadata } from './metadata';
import type { Metadata } from './metadata';
import { whyNoAnswer } from './no-answer';
import { returnedPart, toProviderCalls } from './provider-calls';
import type { ProviderPart } from './provider-calls';
import { ShownText } from './shown-text';
import { ThinkTags } from './think-tags';
import type { Offer } from './written-call';

type Part<Type> = Extract<LanguageModelV3StreamPart, { type: Type }>;
type Written = Exclude<Block<ProviderCall>, { type: 'call' }>;

interface Options extends Pick<ModelRequest, 'onDelta' | 'onProgress'> {
  habits: Habits;
  offer: Offer;
  isUnstreamed: boolean;
}

/** Counted for each call's part beside its text, so that a stream of empty calls reaches the limit too. */
const CALL_SIZE = 256;

/** Puts one step together from the parts of a stream, or of several if the provider pauses it. */
export class AnswerReader {
  private readonly blocks: (Block<ProviderCall> | ProviderPart)[] = [];
  private textMetadata: Metadata;
  private readonly thoughts = new Map<string, Written>();
  private readonly unclosedCalls = new Map<string, ProviderCall>();
  private readonly chat = new ChatChunks();
  private readonly tags = new ThinkTags({
    write: (kind, text) => this.write(kind, text),
    textWasReasoning: (reasoning) => {
      this.options.habits.sawUnopenedReasoning();
      this.replaceTextBy(reasoning);
    },
  });
  private readonly shown: ShownText;
  private readonly bills: Bill[] = [];
  private finish?: LanguageModelV3FinishReason;
  private unfinishedStatus?: string;
  private lacksFinishReason = false;
  private size = 0;

  constructor(private readonly options: Options) {
    const { onDelta, habits, offer, isUnstreamed } = options;
    this.shown = new ShownText((text) => onDelta('text', text), {
      mayBeReasoning: habits.mayReasonUnopened,
      mayHaveCalls: offer.hasTools,
      isUnstreamed,
    });
  }

  /** `stream` hands over each part as it comes, and resolves after the last. */
  async read(stream: (take: (part: LanguageModelV3StreamPart) => void) => Promise<void>): Promise<void> {
    this.finish = undefined;
    await stream((part) => {
      const written = this.writtenIn(part);
      this.size += written.length + (this.beginsCall(part) ? CALL_SIZE : 0);
      if (this.size > LIMITS.modelReplyBytes)
        throw new ModelError(`its reply is over the limit of ${LIMITS.modelReplyBytes} bytes.`);
      if (!mayBeKeepAlive(part)) this.options.onProgress?.(written);
      this.readPart(part);
    });
    this.tags.end();
  }

  /** Anthropic pauses a long turn of its own tools. It goes on when it is sent this, and no further message. */
  get paused(): AssistantMessage | undefined {
    if (this.finish?.raw !== 'pause_turn' || this.blocks.some(({ type }) => type === 'call'))
      return undefined;
    return { role: 'assistant', content: this.blocks.flatMap(returnedPart) };
  }

  answer(): ModelAnswer {
    const ending = this.ending();
    this.settleUnclearText(ending);
    const blocks = this.blocks.filter((block) => block.type !== 'tool-call' && block.type !== 'tool-result');
    const asked = blocks.filter((block) => block.type === 'call').map(({ call }) => call);
    const calls = ending.reason === 'content-filter' ? [] : asked;
    const written = (kind: Written['type']) =>
      blocks.filter((block): block is Written => block.type === kind);
    const reasoning = written('reasoning').map(({ text, provider_metadata }) => ({
      text,
      provider_metadata:
        provider_metadata ?? (this.chat.usesReasoningField ? markSource('reasoning') : undefined),
    }));
    const said = { text: this.text, reasoning, calls };
    const noAnswer = whyNoAnswer(said, ending, this.options.offer);
    if (!noAnswer) this.shown.release();

    // The calls of a step may depend on each other, so none runs if the model could not write them all.
    for (const call of ending.reason === 'length' ? calls : this.unclosedCalls.values()) call.cut_off = true;
    if (calls.length > 0 && reasoning.length === 0 && this.chat.hadReasoningContent)
      reasoning.push({ text: '', provider_metadata: undefined });
    const { reasoningDetails: reasoning_details } = this.chat;
    const details = reasoning_details.length > 0 && { openaiCompatible: { reasoning_details } };
    return {
      ...said,
      // A call in a reply that broke off is not run.
      calls: noAnswer ? [] : calls,
      order: orderOf(blocks),
      provider_calls: toProviderCalls(this.blocks),
      provider_metadata: storableMetadata(details) ?? this.textMetadata,
      finish_reason: ending.reason,
      bills: this.bills,
      noAnswer,
    };
  }

  private readPart(part: LanguageModelV3StreamPart): void {
    switch (part.type) {
      case 'raw':
        this.unfinishedStatus ??= unfinishedStatusIn(part.rawValue);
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
        return void this.blocks.push(part);
      case 'finish':
        this.finish = part.finishReason;
        if (part.usage.outputTokens.reasoning && this.thoughts.size === 0)
          this.options.habits.sawHiddenReasoning();
        return void this.bills.push(billOf(part));
      case 'error':
        if (!isMissingFinishReason(part.error)) throw part.error;
        this.lacksFinishReason = true;
    }
  }

  private writtenIn(part: LanguageModelV3StreamPart): string {
    if ('delta' in part) return part.delta;
    return part.type === 'tool-call' && this.beginsCall(part) ? String(part.input) : '';
  }

  private beginsCall(part: LanguageModelV3StreamPart): boolean {
    const isWholeCall = part.type === 'tool-call' && !this.unclosedCalls.has(part.toolCallId);
    return isWholeCall || part.type === 'tool-input-start';
  }

  private get text(): string {
    return this.blocks.map((block) => (block.type === 'text' ? block.text : '')).join('');
  }

  private ending(): Ending {
    const { finish, chat } = this;
    if (!finish) throw droppedStream();
    const unified = this.lacksFinishReason ? 'other' : finish.unified;
    const word = wordOfEnding(finish.raw) ?? chat.finishReason ?? this.unfinishedStatus;
    const isUnsaid = unified === 'other' && word === undefined;
    if (isUnsaid && !this.options.isUnstreamed && !chat.endsWithFinalUsage) throw droppedStream();
    return endingOf(unified, word, chat.nativeFinishReason);
  }

  /** For a model that is expected to close its reasoning with a tag, and has not. */
  private settleUnclearText(ending: Ending): void {
    if (!this.shown.mayBeReasoning || this.text.trim() === '') return;
    if (isWhole(ending)) this.options.habits.sawPlainAnswer();
    else this.replaceTextBy(this.text);
  }

  private replaceTextBy(reasoning: string): void {
    remove(this.blocks, ({ type }) => type === 'text');
    this.shown.takeBack();
    this.write('reasoning', reasoning);
  }

  private readText(part: Part<`text-${string}`>): void {
    if (part.type === 'text-delta') this.tags.read(part.delta);
    if (part.type === 'text-end') this.tags.flush();
    if (!part.providerMetadata) return;
    this.textMetadata = mergeMetadata(this.textMetadata, part.providerMetadata);
    const block = this.lastOrNew('text');
    block.provider_metadata = mergeMetadata(block.provider_metadata, part.providerMetadata);
  }

  /** For what came as text. Here reasoning is what stood between tags. */
  private write(kind: Written['type'], text: string): void {
    if (text === '') return;
    if (kind === 'text') this.shown.add(text);
    else this.showReasoning(text);
    this.lastOrNew(kind).text += text;
  }

  private showReasoning(text: string): void {
    if (text.trim() !== '') this.shown.reasoningCameApart();
    this.options.onDelta('reasoning', text);
  }

  private lastOrNew(type: Written['type']): Written {
    const last = this.blocks.at(-1);
    if (last?.type === type && (type === 'text' || reasoningSourceOf(last) === 'tags')) return last;
    const block: Written = {
      type,
      text: '',
      provider_metadata: type === 'text' ? undefined : markSource('tags'),
    };
    this.blocks.push(block);
    return block;
  }

  private readReasoning(part: Part<`reasoning-${string}`>): void {
    let thought = this.thoughts.get(part.id);
    if (!thought || part.type === 'reasoning-start') {
      thought = { type: 'reasoning', text: '' };
      this.blocks.push(thought);
      this.thoughts.set(part.id, thought);
    }
    thought.provider_metadata = mergeMetadata(thought.provider_metadata, part.providerMetadata);
    if (part.type !== 'reasoning-delta') return;
    this.showReasoning(part.delta);
    thought.text += part.delta;
  }

  private startCall(id: string, action_name: string): ProviderCall {
    const call = { id: this.chat.takeCallId(action_name) ?? id, action_name, arguments_text: '' };
    this.blocks.push({ type: 'call', call });
    return call;
  }

  private closeCall(part: Part<'tool-call'>): void {
    const { toolCallId, toolName, input } = part;
    const started = this.unclosedCalls.get(toolCallId);
    this.unclosedCalls.delete(toolCallId);
    if (part.providerExecuted) {
      remove(this.blocks, (block) => block.type === 'call' && block.call === started);
      return void this.blocks.push(part);
    }
    const call = started ?? this.startCall(toolCallId, toolName);
    // Packages write `{}` for a call that streamed no arguments, which hides that it may have been cut off.
    if (!(started?.arguments_text === '' && input === '{}')) call.arguments_text = input;
    call.provider_metadata = storableMetadata(part.providerMetadata);
  }
}

/** AI SDK 7 passes keep-alives on, and the raw events of Responses have them too. A stalled stream may send those. */
function mayBeKeepAlive(part: LanguageModelV3StreamPart): boolean {
  if (part.type === 'raw') return isObject(part.rawValue) && 'type' in part.rawValue;
  return (part.type as string) === 'ping';
}

function isMissingFinishReason(error: unknown): boolean {
  return InvalidResponseDataError.isInstance(error) && error.message.includes('without a finish reason');
}
