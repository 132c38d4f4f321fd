import { LIMITS } from '@threadlog/events';
import type { SendMessage } from '@threadlog/events';
import { isObject } from '@threadlog/turn';

type Values = Record<string, unknown>;

const jsonBytes = (value: unknown) => Buffer.byteLength(JSON.stringify(value));

export const fitsWithMessage = (values: Values) => jsonBytes(values) <= LIMITS.messageJsonBytes;

/** Many pages send a `mode` of their own, so any other value is a field like the rest. */
export const asksToSteer = (given: unknown) => (isObject(given) && given.mode === 'steer') || undefined;

/**
 * Reads the fields of a chat protocol's request that the protocol has no use for. Front ends and their libraries put
 * whatever they like there, so one that does not fit is left out, and a `page` that is no object is a field like any other.
 */
export function valuesOfChat(
  given: unknown,
  protocolFields: string[],
  ofMessage: unknown,
): Pick<SendMessage, 'pageValues' | 'metadata'> {
  const extras = isObject(given) ? given : {};
  const page = new Map(isObject(extras.page) ? Object.entries(extras.page) : []);
  let bytes = jsonBytes(Object.fromEntries(page));
  for (const [name, value] of Object.entries(extras)) {
    const hasOwnPlace = (name === 'page' || name === 'metadata') && isObject(value);
    if (hasOwnPlace || protocolFields.includes(name) || value === undefined || page.has(name)) continue;
    const added = jsonBytes(name) + jsonBytes(value) + ':,'.length;
    if (bytes + added > LIMITS.messageJsonBytes) continue;
    page.set(name, value);
    bytes += added;
  }
  return {
    pageValues: page.size > 0 ? Object.fromEntries(page) : undefined,
    metadata: [ofMessage, extras.metadata].find(isObject),
  };
}
