// Who may have a slot next.

export interface SlotLimits {
  concurrency: number;
  userConcurrency: number;
  concurrencyBytes: number;
}

/** What one conversation asks for. */
export interface Claim {
  person: string;
  isEndUser: boolean;
  /** What its thread will have in memory. */
  bytes: number;
}

export interface Held {
  threads: number;
  /** Of large conversations only. */
  bytes: number;
}

export const NOTHING_HELD: Held = { threads: 0, bytes: 0 };

/** A backend may run all its work as one user, and still leaves this much for the others. */
const SPARE_SHARE = 0.1;
const END_USERS_SHARE_OF_BYTES = 0.25;

/** The number of slots alone bounds the small conversations, so large ones never keep them waiting. */
export const countedBytes = ({ bytes }: Claim, limits: SlotLimits) =>
  bytes > limits.concurrencyBytes / limits.concurrency ? bytes : 0;

/** `own` is what the claim's person holds, and `all` what everybody does. */
export function mayHaveSlot(claim: Claim, own: Held, all: Held, limits: SlotLimits): boolean {
  const { concurrency, userConcurrency, concurrencyBytes } = limits;
  const mostThreads = Math.min(
    concurrency - Math.floor(concurrency * SPARE_SHARE),
    claim.isEndUser ? userConcurrency : Infinity,
  );
  if (all.threads >= concurrency || own.threads >= mostThreads) return false;
  const shareOfBytes = claim.isEndUser ? END_USERS_SHARE_OF_BYTES : 1 - SPARE_SHARE;
  const hasBytes = all.bytes < concurrencyBytes && own.bytes < concurrencyBytes * shareOfBytes;
  return hasBytes || countedBytes(claim, limits) === 0;
}
