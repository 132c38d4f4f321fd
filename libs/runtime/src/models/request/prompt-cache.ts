// Claude caches a request only up to a block that is marked. Marks on blocks work wherever it is sold,
// while Bedrock, Vertex and other servers of its API refuse the one at the top of a request.
import type {
  LanguageModelV3FunctionTool,
  LanguageModelV3Message,
  SharedV3ProviderOptions,
} from '@ai-sdk/provider';
import { uniq } from 'es-toolkit/array';
import { toMerged } from 'es-toolkit/object';
import { isChatCompletions } from './dialect';
import type { Dialect } from './dialect';

const MOST_MARKS_ON_MESSAGES = 3;
const EPHEMERAL = { type: 'ephemeral' };
/** Each package reads its own key. Those of Vertex, OpenRouter and Vercel's gateway read Anthropic's. */
const MARK = { anthropic: { cacheControl: EPHEMERAL }, bedrock: { cachePoint: { type: 'default' } } };
const CACHE_SETTING = /^(cache_?control|cachePoint|caching)$/i;

const CLAUDE_AT_A_ROUTER = /^~?anthropic\//;
const QWEN_OF_ALIBABA = /^qwen\/qwen[\w.-]*-(max|plus|flash)/;
const CLAUDE_WITHOUT_CACHE = /claude-(v2|instant|3-(haiku|sonnet|opus|5-sonnet))/;

/** `api` is the config's `provider`, or the whole of a model object's. Other models cache by themselves, or cannot. */
export function needsCacheMarks(api: string, model: string, address = api): boolean {
  if (api.includes('bedrock')) return model.includes('claude') && !CLAUDE_WITHOUT_CACHE.test(model);
  if (api.includes('anthropic') || api.endsWith('.messages')) return true;
  return CLAUDE_AT_A_ROUTER.test(model) || (address.includes('openrouter') && QWEN_OF_ALIBABA.test(model));
}

export const hasCacheSetting = (given: SharedV3ProviderOptions = {}) =>
  Object.values(given).some((options) => Object.keys(options).some((name) => CACHE_SETTING.test(name)));

interface Cached {
  prompt: LanguageModelV3Message[];
  tools: LanguageModelV3FunctionTool[];
}

/** A request may have four marks. One closes the tools and instructions, which all conversations share. */
export function withCacheMarks({ prompt, tools }: Cached, dialect: Dialect): Cached {
  const hasInstructions = prompt[0]?.role === 'system';
  const places = [...(hasInstructions ? [0] : []), ...placesToMark(prompt)];
  const marked = isChatCompletions(dialect) ? markedInChat : markedInBlocks;
  const lastTool = hasInstructions ? undefined : tools.at(-1);
  return {
    prompt: prompt.map((message, index) => (places.includes(index) ? marked(message) : message)),
    tools: lastTool ? tools.with(-1, withOptions(lastTool, MARK)) : tools,
  };
}

/** A mark finds what an earlier request wrote only within the 20 blocks before it, and one step may add more. */
function placesToMark(prompt: LanguageModelV3Message[]): number[] {
  const end = prompt.length - 1;
  const reply = prompt.findLastIndex(({ role }) => role === 'assistant');
  // A page's note stands before the user's message in this turn only, so the next turn parts from this one there.
  const beforeNote = prompt[end - 1]?.role === 'user' ? reply : -1;
  // A new turn drops the thinking of the last one, so it matches that turn only up to its question.
  const question = prompt.findLastIndex(({ role }, index) => role === 'user' && index < reply);
  const endOfLastRequest = reply - 1;
  const places = uniq([end, beforeNote, question, endOfLastRequest]);
  return places.filter((index) => index >= 0).slice(0, MOST_MARKS_ON_MESSAGES);
}

type Part = Exclude<LanguageModelV3Message['content'], string>[number];

function withOptions<Holder extends { providerOptions?: SharedV3ProviderOptions }>(
  holder: Holder,
  options: SharedV3ProviderOptions,
): Holder {
  return { ...holder, providerOptions: toMerged(holder.providerOptions ?? {}, options) };
}

function withPartChanged(message: LanguageModelV3Message, index: number, options: SharedV3ProviderOptions) {
  const parts = message.content as Part[];
  const content = parts.map((part, at) => (at === index ? withOptions(part, options) : part));
  return { ...message, content } as LanguageModelV3Message;
}

/** Thinking cannot carry a mark. */
function markedInBlocks(message: LanguageModelV3Message): LanguageModelV3Message {
  if (message.role === 'system') return withOptions(message, MARK);
  return withPartChanged(
    message,
    message.content.findLastIndex(({ type }) => type !== 'reasoning'),
    MARK,
  );
}

/** Here only a part of text carries a mark. The package writes a lone text as a string, so that is replaced. */
function markedInChat(message: LanguageModelV3Message): LanguageModelV3Message {
  const asPart = (text: string) => ({
    openaiCompatible: { content: [{ type: 'text', text, cache_control: EPHEMERAL }] },
  });
  if (message.role === 'system') return withOptions(message, asPart(message.content));
  const texts = message.content.map(textOf);
  const last = texts.findLastIndex((text) => text.trim() !== '');
  if (last < 0) return message;
  if (message.role === 'assistant') return withOptions(message, asPart(texts.join('')));
  const isAmongParts = message.role === 'user' && texts.length > 1;
  const mark = isAmongParts ? { openaiCompatible: { cache_control: EPHEMERAL } } : asPart(texts[last] ?? '');
  return withPartChanged(message, last, mark);
}

function textOf(part: Part): string {
  if (part.type === 'text') return part.text;
  const output = part.type === 'tool-result' ? part.output : undefined;
  return output?.type === 'text' || output?.type === 'error-text' ? output.value : '';
}
