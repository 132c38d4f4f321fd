import type { Reasoning } from '@threadlog/events';
import { isObject, isTooDeep } from '@threadlog/turn';
import { attempt } from 'es-toolkit/util';

export type Metadata = Reasoning['provider_metadata'];

/** What the log can hold of a part's metadata: a JSON object for each provider. The step is worth more than the rest. */
export function storableMetadata(given: unknown): Metadata {
  if (!isObject(given)) return undefined;
  const kept = Object.entries(given).flatMap(([provider, values]) => {
    const [, json] = attempt((): unknown => JSON.parse(JSON.stringify(values)));
    return isObject(json) && !isTooDeep(json) ? [[provider, json] as const] : [];
  });
  return kept.length > 0 ? Object.fromEntries(kept) : undefined;
}

/** A block's signature may come with its start, any delta or its end. */
export function mergeMetadata(earlier: Metadata, given: unknown): Metadata {
  const later = storableMetadata(given);
  if (!earlier || !later) return earlier ?? later;
  const merged = { ...earlier };
  for (const [provider, values] of Object.entries(later)) {
    const present = Object.entries(values).filter(([, value]) => value !== null);
    merged[provider] = { ...earlier[provider], ...Object.fromEntries(present) };
  }
  return merged;
}
