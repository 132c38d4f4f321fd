import { hash } from 'node:crypto';
import { firstBytes, LIMITS } from './limits';

const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;

/** Lower case only: an id names a NATS subject, where case matters. */
export function isUuid(value: unknown): value is string {
  return typeof value === 'string' && UUID.test(value);
}

/** The same version 8 UUID for the same parts, in every release: stored rows depend on it. */
export function deriveId(...parts: (string | number)[]): string {
  const hex = hash('sha256', JSON.stringify(parts));
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-8${hex.slice(13, 16)}-a${hex.slice(17, 20)}-${hex.slice(20, 32)}`;
}

export const isDerivedId = (id: string) => isUuid(id) && id[14] === '8';

const USABLE_CALL_ID = /^[\x21-\x7e]{1,256}$/;

/**
 * Keeps the provider's id where it is new, and otherwise mints one from `seed`.
 * A minted id has nine letters and digits, the one form that every provider accepts back.
 */
export function uniqueCallId(
  providerId: string,
  isTaken: (id: string) => boolean,
  seed: string,
): { call_id: string; provider_call_id?: string } {
  if (USABLE_CALL_ID.test(providerId) && !isTaken(providerId)) return { call_id: providerId };
  for (let attempt = 0; ; attempt++) {
    const minted = `c${deriveId(seed, attempt).slice(0, 8)}`;
    if (!isTaken(minted)) return { call_id: minted, provider_call_id: providerId };
  }
}

/** The id of a turn's `user` row, which the history API gives as `user_message_id`. */
export function userMessageId(conversationId: string, turnId: string): string {
  return deriveId(conversationId, turnId, 'user');
}

/** Tells the repeat of a call's result from another. An error counts only as far as the log keeps it. */
export function resultDigest(
  result: { output: string; output_ref?: { sha256: string } } | { error: string },
) {
  if ('error' in result) return `error ${hash('sha256', firstBytes(result.error, LIMITS.errorBytes))}`;
  return result.output_ref?.sha256 ?? hash('sha256', result.output);
}

export const filePath = (conversationId: string, fileId: string) =>
  `/api/conversations/${conversationId}/files/${fileId}`;
