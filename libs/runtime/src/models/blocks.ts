// A step keeps its text, reasoning and calls apart. These take them from, and give them back in, the model's order.
import type { EventData, Reasoning, RequestedCall } from '@threadlog/events';
import type { Reply } from '../core/messages';

export type Block<Call = RequestedCall> =
  ({ type: 'reasoning' } & Reasoning) | ({ type: 'text' } & Reasoning) | { type: 'call'; call: Call };

type Order = EventData<'StepCompleted'>['order'];

const USUAL_ORDER = ['reasoning', 'text', 'call'];

/** Undefined where it need not be stored: the order is the usual one, or no reasoning depends on it. */
export function orderOf(blocks: readonly Block<unknown>[]): Order {
  const ranks = blocks.map(({ type }) => USUAL_ORDER.indexOf(type));
  const isUsual = ranks.every((rank, index) => rank >= (ranks[index - 1] ?? 0));
  if (isUsual || !blocks.some(({ type }) => type === 'reasoning')) return undefined;
  return blocks.map((block) =>
    block.type === 'text'
      ? { type: 'text', length: block.text.length, provider_metadata: block.provider_metadata }
      : { type: block.type },
  );
}

export function blocksOf({ text, reasoning, calls, order = [], provider_metadata }: Reply): Block[] {
  const thoughts = reasoning.map((thought): Block => ({ ...thought, type: 'reasoning' }));
  const asked = calls.map((call): Block => ({ type: 'call', call }));
  let offset = 0;
  const ordered = order.flatMap(({ type, length = 0, provider_metadata }): Block | [] => {
    if (type !== 'text') return (type === 'call' ? asked : thoughts).shift() ?? [];
    offset += length;
    return { type, text: text.slice(offset - length, offset), provider_metadata };
  });
  // OpenRouter's details belong to the whole message.
  const ofText = order.length > 0 || provider_metadata?.openaiCompatible ? undefined : provider_metadata;
  return [
    ...ordered,
    ...thoughts,
    { type: 'text', text: text.slice(offset), provider_metadata: ofText },
    ...asked,
  ];
}

/** Where a Chat Completions answer had its reasoning: in a field, or between tags such as <think> in its text. */
export type ReasoningSource = 'reasoning_content' | 'reasoning' | 'tags';

export const markSource = (source: ReasoningSource) => ({ threadlog: { source } });

export function reasoningSourceOf({ provider_metadata }: Reasoning): ReasoningSource {
  const source = provider_metadata?.threadlog?.source;
  return source === 'reasoning' || source === 'tags' ? source : 'reasoning_content';
}
