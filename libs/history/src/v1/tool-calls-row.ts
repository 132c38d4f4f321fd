import { isObject, parseJson, sortedJson } from './json';
import type { StoredCall } from './types';

/** The caller has already cut the previews and errors. */
export function toolCallsContent(calls: readonly StoredCall[]): string {
  return sortedJson({ calls });
}

export function parseToolCallsContent(content: string): { entries: unknown[]; narrative?: string } {
  const parsed = parseJson(content);
  if (Array.isArray(parsed)) return { entries: parsed };
  if (!isObject(parsed)) return { entries: [] };
  return {
    entries: Array.isArray(parsed.calls) ? parsed.calls : [],
    ...(typeof parsed.narrative === 'string' && { narrative: parsed.narrative }),
  };
}
