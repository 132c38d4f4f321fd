import { OverLimitError, RefusalError } from '@threadlog/events';

/** So many bytes may be used at once, and they come back evenly over the period. */
export interface Allowance {
  bytes: number;
  per: keyof typeof PERIOD_MS;
  /** What happens to the bytes, and the setting. Both are for the refusal. */
  verb: string;
  setting: string;
}

/** By period, the bytes that had not come back yet at a time. */
export type ByteUsage = { at: number } & Partial<Record<Allowance['per'], number>>;

const PERIOD_MS = { 'a minute': 60_000, 'an hour': 3_600_000, 'a day': 86_400_000 };

export const NO_BYTES_USED: ByteUsage = { at: 0 };

/** A service whose clock is behind gives nothing back, and does not turn the time back. */
function usedAt(now: number, usage: ByteUsage, { bytes, per }: Allowance): number {
  const comeBack = (Math.max(0, now - usage.at) * bytes) / PERIOD_MS[per];
  return Math.max(0, (usage[per] ?? 0) - comeBack);
}

/** A negative number gives bytes back. */
export function withBytes(usage: ByteUsage, bytes: number, allowances: Allowance[], now: number): ByteUsage {
  const changed: ByteUsage = { at: Math.max(usage.at, now) };
  for (const allowance of allowances)
    changed[allowance.per] = Math.max(0, usedAt(now, usage, allowance) + bytes);
  return changed;
}

/** Undefined if so many more bytes fit. Otherwise it names the allowance that has the longest wait. */
export function refusalOfBytes(
  usage: ByteUsage,
  bytes: number,
  allowances: Allowance[],
  now: number,
): RefusalError | undefined {
  const tooSmall = allowances.find((allowance) => bytes > allowance.bytes);
  if (tooSmall)
    return new RefusalError('too_large', `This alone is over the limit of ${describe(tooSmall)}.`);
  const waits = allowances.map((allowance) => {
    const excess = usedAt(now, usage, allowance) + bytes - allowance.bytes;
    return { allowance, ms: (excess / allowance.bytes) * PERIOD_MS[allowance.per] };
  });
  const [longest] = waits.sort((a, b) => b.ms - a.ms);
  return longest && longest.ms > 0 ? new OverLimitError(describe(longest.allowance), longest.ms) : undefined;
}

const describe = ({ bytes, verb, per, setting }: Allowance) => `${bytes} bytes ${verb} ${per} (${setting})`;
