import { valuesIn } from './json';

const MOST_MARKS = 4;
const LOOK_BACK = 20;
const LEAST_TOKENS = 1024;

const partsOf = (content) =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : (content ?? []);
const isThinking = ({ type }) => type === 'thinking' || type === 'redacted_thinking';

/** What Anthropic refuses of `cache_control`. Only its own host takes one at the top of a request. */
export function* cacheFaults(body, isAnthropics = true) {
  if (body.cache_control && !isAnthropics) yield 'cache_control: Extra inputs are not permitted';
  const marks = [...valuesIn(body)].filter((value) => value?.cache_control?.type === 'ephemeral').length;
  if (marks > MOST_MARKS) yield `A maximum of 4 blocks with cache_control may be provided. Found ${marks}.`;
  for (const [index, { content }] of body.messages.entries()) {
    for (const [position, block] of partsOf(content).entries()) {
      const at = `messages.${index}.content.${position}`;
      if (block.cache_control && isThinking(block))
        yield `${at}.${block.type}.cache_control: Extra inputs are not permitted`;
      if (block.cache_control && block.text === '')
        yield `${at}.text: cache_control cannot be set for empty text blocks`;
      if (block.type === 'tool_result' && partsOf(block.content).some((inner) => inner.cache_control))
        yield `${at}: cache_control may not be specified within \`tool_result.content\`. Instead, place it directly on \`tool_result\``;
    }
  }
}

/** A request of either API as the model reads it. A new question drops the thinking before it. */
function blocksOf({ tools = [], system, messages }) {
  const question = messages.findLastIndex(
    ({ role, content }) => role === 'user' && partsOf(content).some(({ type }) => type !== 'tool_result'),
  );
  const said = messages.flatMap(({ role, content, tool_calls = [] }, index) =>
    [...partsOf(content), ...tool_calls]
      .filter((block) => index > question || !isThinking(block))
      .map((block) => ({ role, ...block })),
  );
  return [...tools, ...partsOf(system), ...said];
}

/** Anthropic's cache. An entry is written only at a mark, and found only from a mark up to 20 blocks after it. */
export class PromptCache {
  entries = new Set();

  /** The request's tokens, at four characters each. */
  bill(body) {
    let prefix = '';
    const ends = blocksOf(body).map(({ cache_control, ...block }) => {
      prefix += JSON.stringify(block);
      return { prefix, tokens: Math.ceil(prefix.length / 4), isMarked: Boolean(cache_control) };
    });
    if (body.cache_control) ends.at(-1).isMarked = true;
    const isInReach = (index) => ends.slice(index, index + LOOK_BACK).some(({ isMarked }) => isMarked);
    const read = ends.findLast((end, index) => this.entries.has(end.prefix) && isInReach(index))?.tokens ?? 0;
    const marked = ends.filter(({ isMarked, tokens }) => isMarked && tokens >= LEAST_TOKENS);
    for (const end of marked) this.entries.add(end.prefix);
    const written = Math.max(0, (marked.at(-1)?.tokens ?? 0) - read);
    return { read, written, plain: ends.at(-1).tokens - read - written };
  }

  /** For `answerIn`. */
  usageOf({ api, body }) {
    const { read, written, plain } = this.bill(body);
    if (api === 'anthropic')
      return { input: plain, cache_read_input_tokens: read, cache_creation_input_tokens: written };
    const prompt_tokens_details = { cached_tokens: read, cache_write_tokens: written };
    return { input: plain + read + written, prompt_tokens_details };
  }
}
