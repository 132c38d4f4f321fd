import type { Draft } from '@threadlog/events';
import { actionFailed, elapsed } from './drafts';
import { isOwnedBy } from './plan';
import type { Situation, Work } from './plan';
import { isAtGate } from './state';
import type { Conversation } from './state';
import { settleStep } from './steps';

/**
 * The event for a step or call whose outcome could not be stored. Without one the work would stay due,
 * and the model would be called, or the tool run, again and again.
 */
export function settleBrokenWork(
  conversation: Conversation,
  work: Work,
  cause: string,
  situation: Pick<Situation, 'engineId' | 'now' | 'rules'>,
): Draft | undefined {
  if (work.kind === 'step') {
    const failure = { reason: 'model_error', error: `The model's step could not be stored: ${cause}` };
    return settleStep(conversation, work.run, { failure }, situation);
  }
  const { thread } = conversation;
  const action = thread?.actions.get(work.action.call.call_id);
  if (!thread || !action || action.result || isAtGate(action) || action.wait) return undefined;
  if (!isOwnedBy(conversation, situation.engineId)) return undefined;
  const error =
    action.attempts > 0
      ? `The tool may have taken effect, but its result could not be stored: ${cause}`
      : `The call could not be stored, and was not run: ${cause}`;
  return actionFailed(thread, action, {
    reason: 'error',
    error,
    duration_ms: elapsed(action, situation.now),
  });
}
