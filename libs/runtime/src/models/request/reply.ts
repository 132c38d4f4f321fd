import type { LanguageModelV3Message, SharedV3ProviderOptions } from '@ai-sdk/provider';
import type { RequestedCall } from '@threadlog/events';
import { parseArguments } from '@threadlog/turn';
import type { Reply } from '../../core/messages';
import { blocksOf, reasoningSourceOf } from '../blocks';
import type { Block } from '../blocks';
import { chatReasoning } from './chat-reasoning';
import { isCompatible } from './dialect';
import type { Dialect } from './dialect';
import { wireCallId, wireToolName } from './names';

export type AssistantMessage = Extract<LanguageModelV3Message, { role: 'assistant' }>;

/** What Gemini's docs say to send for a call that it did not make. */
const NO_SIGNATURE = { google: { thoughtSignature: 'skip_thought_signature_validator' } };

/** An import names the provider that signed its reasoning, but no model. */
export function isOwnReply({ provider, model }: Reply, dialect: Dialect): boolean {
  return provider === dialect.provider && (model === dialect.model || model === 'unknown');
}

/** Reasoning and signatures return only to the model that made them. Undefined for a reply that said nothing. */
export function toReply(reply: Reply, dialect: Dialect): AssistantMessage | undefined {
  const blocks = blocksOf(reply).filter(canBeAPart);
  if (blocks.every(({ type }) => type === 'reasoning')) return undefined;
  const isOwn = isOwnReply(reply, dialect);
  const isSigned = isOwn && !dialect.withoutSignatures && canReturnAsItCame(reply, blocks, dialect);
  const signed = (metadata: object | undefined) =>
    isSigned ? (metadata as SharedV3ProviderOptions | undefined) : undefined;
  const firstCall = reply.calls[0];
  const isPart = ({ type }: Block) => type !== 'reasoning' || (isSigned && takesReasoningParts(dialect));

  const content = blocks.filter(isPart).map((block): AssistantMessage['content'][number] => {
    if (block.type === 'call') {
      const { call } = block;
      const needsSignature = dialect.rules.signsCalls && isCompatible(dialect) && call === firstCall;
      const providerOptions = signed(callMetadata(call)) ?? (needsSignature ? NO_SIGNATURE : undefined);
      const toolCallId = wireCallId(call.call_id, isOwn, dialect);
      const toolName = wireToolName(call.action_name, dialect);
      return { type: 'tool-call', toolCallId, toolName, input: inputOf(call, dialect), providerOptions };
    }
    return {
      type: block.type,
      text: block.text.toWellFormed(),
      providerOptions: signed(block.provider_metadata),
    };
  });
  if (!isCompatible(dialect) && !dialect.isModelObject) return { role: 'assistant', content };

  const { fields, opening } = chatReasoning(reply, isSigned, dialect);
  return {
    role: 'assistant',
    content: opening ? [{ type: 'text', text: opening }, ...content] : content,
    providerOptions: { openaiCompatible: fields } as SharedV3ProviderOptions,
  };
}

/** Providers refuse blank text, and what stood between <think> tags was never a block of theirs. */
function canBeAPart(block: Block): boolean {
  if (block.type === 'text') return block.text.trim() !== '';
  return block.type === 'call' || reasoningSourceOf(block) !== 'tags';
}

/** Our own Chat Completions package would put every such part under `reasoning_content`. */
function takesReasoningParts(dialect: Dialect): boolean {
  return dialect.isModelObject ? dialect.rules.reasoning !== 'never' : !isCompatible(dialect);
}

/** Anthropic and OpenAI take an answer's reasoning among the blocks that it came with, or not at all. */
function canReturnAsItCame({ provider_calls }: Reply, blocks: Block[], { provider }: Dialect): boolean {
  const lastThought = blocks.findLastIndex(({ type }) => type === 'reasoning');
  if (lastThought < 0 || (provider !== 'anthropic' && provider !== 'openai')) return true;
  const leadsToNothing = lastThought === blocks.length - 1;
  const lacksBlocks = provider_calls !== undefined;
  // Anthropic's package moves a text in front of the call that it follows.
  const wouldBeReordered = blocks.some(
    ({ type }, index) => index < lastThought && type === 'text' && blocks[index - 1]?.type === 'call',
  );
  return !leadsToNothing && !lacksBlocks && !(wouldBeReordered && provider === 'anthropic');
}

/** Half a character, or a key for which the packages' parser turns the whole text into a string. */
const UNSAFE_AS_TEXT = /\\u[dD][89a-fA-F]|\p{Cs}|__proto__|constructor|\\u00[5-7]/u;

/** Servers refuse a history with arguments that are no JSON object. The call's result says what was wrong. */
function inputOf({ arguments_text: text }: RequestedCall, dialect: Dialect): unknown {
  const args = parseArguments(text);
  if ('problem' in args || !text.trimStart().startsWith('{')) return {};
  if (UNSAFE_AS_TEXT.test(text)) return wellFormed(args.value);
  const takesText = !dialect.isModelObject && (dialect.provider === 'openai' || isCompatible(dialect));
  return takesText ? text : args.value;
}

function wellFormed(value: unknown): unknown {
  if (typeof value === 'string') return value.toWellFormed();
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(wellFormed);
  return Object.fromEntries(
    Object.entries(value).map(([key, inner]) => [key.toWellFormed(), wellFormed(inner)]),
  );
}

/** The Chat Completions package reports a Gemini signature under its own name, but reads it under Google's. */
function callMetadata({ provider_metadata }: RequestedCall): object | undefined {
  const google = provider_metadata?.['openai-compatible'] ?? provider_metadata?.openaiCompatible;
  return google ? { google } : provider_metadata;
}
