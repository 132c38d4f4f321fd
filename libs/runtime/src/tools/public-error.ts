import { firstBytes, LIMITS } from '@threadlog/events';
import type { Redact } from '@threadlog/redaction';

/** What a thrown value means to tell an end user. It goes by a property, since a config may load its own copy of the SDK. */
export function publicErrorOf(thrown: unknown, redact: Redact): string | undefined {
  const { publicMessage } = (thrown ?? {}) as { publicMessage?: unknown };
  if (typeof publicMessage !== 'string' || publicMessage.trim() === '') return undefined;
  return firstBytes(redact(publicMessage), LIMITS.publicErrorBytes);
}
