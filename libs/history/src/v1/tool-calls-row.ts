import { isObject, parseExactJson, parseJson, sortedJson } from './json';
import type { StoredCall } from './types';

/** The caller has already cut the previews and errors. */
export function toolCallsContent(calls: readonly StoredCall[]): string {
  return sortedJson({ calls });
}

interface ToolCallsContent {
  entries: unknown[];
  narrative?: string;
}

export function parseToolCallsContent(content: string): ToolCallsContent {
  const row = readRow(parseJson(content));
  return row.entries.some(mayShowNumbers) ? readRow(parseExactJson(content)) : row;
}

function mayShowNumbers(entry: unknown): boolean {
  const results = isObject(entry) ? [entry.result, entry.result_preview] : [];
  return results.some(
    (result) => typeof result === 'number' || (typeof result === 'object' && result !== null),
  );
}

function readRow(parsed: unknown): ToolCallsContent {
  if (Array.isArray(parsed)) return { entries: parsed };
  if (!isObject(parsed)) return { entries: [] };
  return {
    entries: Array.isArray(parsed.calls) ? parsed.calls : [],
    ...(typeof parsed.narrative === 'string' && { narrative: parsed.narrative }),
  };
}
