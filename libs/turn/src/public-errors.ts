import type { FailureReason } from '@threadlog/events';

// An error's own text may name hosts, queries or other customers. An end user gets these in its place.

const CALL_ERRORS: Partial<Record<FailureReason, string>> = {
  denied: 'The call was not approved.',
  expired: 'The call was not approved in time.',
  stopped: 'The call was stopped.',
  timeout: 'The call took too long. It may or may not have taken effect.',
  outcome_unknown: 'The call was interrupted. It may or may not have taken effect.',
};

export function publicCallError(reason?: FailureReason | null, meantForThem?: string | null): string {
  return meantForThem ?? CALL_ERRORS[reason ?? 'error'] ?? 'The call failed.';
}

export const PUBLIC_WAIT_ERROR = 'The model is busy or cannot be reached.';

export function publicThreadError(meantForThem?: string | null): string {
  return meantForThem ?? 'Something went wrong, and there is no answer.';
}
