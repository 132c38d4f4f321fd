import type { LanguageModelV3FinishReason } from '@ai-sdk/provider';
import type { ModelAnswer } from '../model';

/** Endings that the packages call "other", though the answer broke off. */
const BROKEN_OFF =
  /^error$|malformed|unexpected_tool_call|too_many_tool_calls|insufficient_system_resource|interrupted/i;

/** Why a reply is neither an answer nor a call, and whether asking again may give one. Undefined if it is one. */
export function whyNoAnswer(
  { text, calls, reasoning }: Pick<ModelAnswer, 'text' | 'calls' | 'reasoning'>,
  { unified, raw = unified }: LanguageModelV3FinishReason,
): ModelAnswer['noAnswer'] {
  if (unified === 'error' || BROKEN_OFF.test(raw))
    return { cause: `it ended its answer with ${raw}.`, mayPass: true };
  if (calls.length > 0 || text.trim() !== '') return undefined;
  const hasReasoned = reasoning.some((thought) => thought.text.trim() !== '' || thought.provider_metadata);
  switch (unified) {
    case 'content-filter':
      return { cause: `the provider's content filter blocked the answer (${raw}).`, mayPass: false };
    case 'length': {
      const spent = hasReasoned
        ? 'spent all its output tokens on reasoning'
        : 'reached its limit of output tokens';
      return { cause: `it ${spent} and gave no answer (${raw}). Raise maxOutputTokens.`, mayPass: false };
    }
    case 'tool-calls':
      return { cause: 'it asked for a call that the provider did not pass on.', mayPass: true };
    case 'stop':
      // A model that has done its work with tools may rightly have nothing to add.
      return hasReasoned ? { cause: 'it gave only reasoning, and no answer.', mayPass: true } : undefined;
    default:
      return { cause: `it gave no answer (${raw}).`, mayPass: true };
  }
}
