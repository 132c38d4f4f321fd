import type { ModelAnswer, NoAnswer } from '../model';
import type { Ending } from './ending';
import { toolCalledInText } from './written-call';
import type { Offer } from './written-call';

/** Why a reply is neither an answer nor a call, and whether asking again may give one. Undefined if it is one. */
export function whyNoAnswer(
  { text, calls, reasoning }: Pick<ModelAnswer, 'text' | 'calls' | 'reasoning'>,
  { reason, word }: Ending,
  offer: Offer,
): NoAnswer | undefined {
  if (reason === 'error') return { cause: `it ended its answer with ${word}.`, mayPass: true };
  if (calls.length > 0) return undefined;
  const tool = reason === 'content-filter' ? undefined : toolCalledInText(text, offer);
  if (tool !== undefined) return callAsText(tool);
  if (reason === 'tool-calls')
    return { cause: 'it asked for a call that the provider did not pass on.', mayPass: true };
  if (text.trim() !== '') return undefined;
  const hasReasoned = reasoning.some((thought) => thought.text.trim() !== '' || thought.provider_metadata);
  switch (reason) {
    case 'content-filter':
      return { cause: `the provider's content filter blocked the answer (${word}).`, mayPass: false };
    case 'length': {
      const spent = hasReasoned
        ? 'spent all its output tokens on reasoning'
        : 'reached its limit of output tokens';
      return { cause: `it ${spent} and gave no answer (${word}). Raise maxOutputTokens.`, mayPass: false };
    }
    case 'stop':
      // A model that has done its work with tools may rightly have nothing to add.
      return hasReasoned ? { cause: 'it gave only reasoning, and no answer.', mayPass: true } : undefined;
    default:
      return { cause: `it gave no answer (${word}).`, mayPass: true };
  }
}

function callAsText(tool: string): NoAnswer {
  return {
    cause: `it wrote a call of "${tool}" as text, which is never run. Check that its server parses this model's calls.`,
    mayPass: true,
    correction:
      `You wrote a call of the tool "${tool}" as text. Text is never run, so nothing has happened. ` +
      'Make a real tool call, or answer without the tool and without such markup.',
  };
}
