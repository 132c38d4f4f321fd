import type { FailureReason } from '@threadlog/events';

/** A call that ends for one of these was called off, by a person or for lack of one. Its tool did not fail. */
export const CALLED_OFF = ['denied', 'expired', 'stopped'] as const satisfies FailureReason[];

export const OUTCOMES = ['succeeded', 'failed', ...CALLED_OFF] as const;
export type Outcome = (typeof OUTCOMES)[number];
