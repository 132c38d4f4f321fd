import type { Warner } from '@threadlog/log';

/** Passes on an engine's messages without their ids. */
export function plainLogger(warn: (message: string) => void): Warner {
  const write = (...entry: unknown[]) => warn(String(entry.at(-1)));
  return { warn: write, error: write };
}
