import type { Caller, Delta, ThreadlogEvent } from '@threadlog/events';
import { PUBLIC_WAIT_ERROR, publicCallError, publicThreadError } from '@threadlog/turn';

// What an end user's streams are made from. It is done before any protocol, so none of them can leak.

/** Reasoning goes too, since a model quotes there the errors and instructions that it was given. */
export function publicEvent(event: ThreadlogEvent): ThreadlogEvent {
  switch (event.type) {
    case 'ActionFailed':
      return {
        ...event,
        data: {
          ...unreasoned(event.data),
          error: publicCallError(event.data.reason, event.data.public_error),
        },
      };
    case 'ToolStepCompleted':
      return { ...event, data: { ...event.data, value_json: undefined } };
    case 'ToolStepFailed': {
      const { reason, public_error } = event.data;
      const error = publicCallError(reason === 'outcome_unknown' ? reason : 'error', public_error);
      return { ...event, data: { ...event.data, error, error_name: undefined, error_code: undefined } };
    }
    case 'ThreadFailed':
      return {
        ...event,
        data: { ...unreasoned(event.data), error: publicThreadError(event.data.public_error) },
      };
    case 'ThreadStopped':
      return { ...event, data: unreasoned(event.data) };
    case 'StepCompleted':
      return {
        ...event,
        data: { ...event.data, reasoning: [], instructions: undefined, corrected: undefined },
      };
    case 'StepWaiting':
      return { ...event, data: { ...event.data, error: PUBLIC_WAIT_ERROR } };
    default:
      return event;
  }
}

/** For the routes that give events as they are. A user's own token reads those too, but instructions are for admins. */
export function rawEventFor({ admin }: Caller, event: ThreadlogEvent): ThreadlogEvent {
  if (admin || event.type !== 'StepCompleted') return event;
  return { ...event, data: { ...event.data, instructions: undefined } };
}

const unreasoned = <Data>(data: Data) => ({ ...data, partial_reasoning: undefined });

export const isPublicDelta = ({ kind }: Delta) => kind === 'text';
