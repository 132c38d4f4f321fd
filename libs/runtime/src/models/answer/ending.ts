// Only an ending that is known to be whole counts as whole.
import type { LanguageModelV3FinishReason } from '@ai-sdk/provider';

type Reason = LanguageModelV3FinishReason['unified'];

export interface Ending {
  /** `error` is any answer that broke off. `other` is a whole one whose server gave no reason. */
  reason: Reason;
  /** As the server said it. */
  word: string;
}

/** The words of all servers, since a gateway passes on those of the provider behind it. */
const WORDS: [Reason, RegExp][] = [
  ['stop', /^(stop(ped|_sequence|_word)?|end(_turn|_of_turn)?|pause_turn|eos(_token)?|eot)$/],
  ['stop', /^(completed?|finish(ed)?|done|normal|success)$/],
  ['tool-calls', /^(tool_(calls?|use)|function_calls?)$/],
  ['length', /^((model_|max_|context_)?length|max_(output_|completion_|new_)?tokens)$/],
  ['length', /^(model_context_window_exceeded|token_limit|error_limit)$/],
  ['content-filter', /^(content_filter(ed)?|refusal|sensitive|guardrail_intervened|error_toxic)$/],
  ['content-filter', /^((image_)?(safety|recitation|prohibited_content)|blocklist|spii|model_armor)$/],
  ['error', /error|abort|cancel|fail|incomplete|interrupt|malformed|repetition|time_?(out|limit)/],
  ['error', /^other$|unexpected_tool_call|too_many_tool_calls|insufficient_system_resource/],
];

function reasonFor(word: string): Reason | undefined {
  const plain = word.toLowerCase().replaceAll('-', '_');
  return WORDS.find(([, words]) => words.test(plain))?.[0];
}

export const isWhole = ({ reason }: Pick<Ending, 'reason'>) =>
  ['stop', 'tool-calls', 'other'].includes(reason);

/** `unified` is the package's reading of `word`. `nativeWord` is what a gateway made `word` from. */
export function endingOf(unified: Reason, word?: string, nativeWord?: string): Ending {
  const ending = { reason: reasonOf(unified, word), word: word ?? unified };
  if (nativeWord === undefined || !isWhole(ending)) return ending;
  const native = { reason: reasonFor(nativeWord) ?? ending.reason, word: nativeWord };
  return isWhole(native) ? ending : native;
}

function reasonOf(unified: Reason, word: string | undefined): Reason {
  if (word === undefined || !isWhole({ reason: unified })) return unified;
  const known = reasonFor(word);
  // A package that says `stop` knows its provider's word. Some say `tool-calls` of any answer that has a call.
  if (known === undefined) return unified === 'stop' ? 'stop' : 'error';
  return unified !== 'other' && isWhole({ reason: known }) ? unified : known;
}

/** Some servers fill the field in while the answer goes on. */
export function wordOfEnding(given: unknown): string | undefined {
  return typeof given === 'string' && !/^(null|none|)$/i.test(given) ? given : undefined;
}

/** Of a raw event of Responses. The package takes a response that gives no reason for a whole one, whatever its status. */
export function unfinishedStatusIn(raw: unknown): string | undefined {
  const { type, response } = (raw ?? {}) as { type?: unknown; response?: { status?: unknown } };
  if (type === 'response.incomplete') return 'incomplete';
  const isLast = type === undefined || type === 'response.completed';
  if (!isLast || typeof response?.status !== 'string' || response.status === 'completed') return undefined;
  return response.status === 'cancelled' ? 'cancelled' : 'incomplete';
}
