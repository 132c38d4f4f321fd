import { isEqual } from 'es-toolkit/predicate';
import type { Shape } from '@threadlog/api';
import type { GateDecision } from '@threadlog/api/client';

type Decision = Shape<'Decision'>;

const isApproval = ({ resolution }: Decision) =>
  resolution === 'approved' || resolution === 'approved_always';

export const toneOf = (decision: Decision) => (isApproval(decision) ? 'good' : 'quiet');

/** Such as "Approved with changes by sam". */
export function outcomeOf({ resolution, resolved_by, asked_parameters }: Decision): string {
  const by = resolved_by === null ? '' : ` by ${resolved_by}`;
  const approved = `Approved${asked_parameters === undefined ? '' : ' with changes'}${by}`;
  return {
    approved,
    approved_always: `${approved}, with “Always allow”`,
    denied: `Denied${by}`,
    cancelled: `Called off${by}`,
    expired: 'Expired before anyone decided',
  }[resolution];
}

/** What this page asked for. */
export interface Attempt extends GateDecision {
  userId: string;
  /** The gateway said yes, so all that it asked for holds. */
  wasAccepted: boolean;
}

/** What a person must be told if the gate did not close by their own answer. Undefined if it did. */
export function whatBecameOf(
  attempt: Attempt,
  decision: Decision,
  askedParameters: string,
): string | undefined {
  const approves = attempt.resolution === 'approved';
  if (approves && decision.outdated) return `Your approval did not count: ${decision.outdated}.`;
  const isSameAnswer = approves ? isApproval(decision) : decision.resolution === 'denied';
  if (!isSameAnswer) return `Your ${approves ? 'approval' : 'denial'} came too late, and did not count.`;

  const wanted: unknown = attempt.arguments ?? JSON.parse(askedParameters);
  const approved: unknown = JSON.parse(decision.edited_parameters ?? askedParameters);
  if (approves && !isEqual(wanted, approved))
    return 'Your approval came too late, and did not count: other arguments were approved.';
  if (attempt.always && decision.resolution !== 'approved_always' && !attempt.wasAccepted)
    return 'Your “Always allow” came too late, and was not recorded. The next call will ask again.';

  const isSameReason = (decision.reason ?? '') === (attempt.reason?.trim() ?? '');
  if (decision.resolved_by === attempt.userId && isSameReason) return undefined;
  return `The same answer was given just before yours.${attempt.reason?.trim() ? ' Your reason was not recorded.' : ''}`;
}
