import type { ProgressReport, ThreadlogEvent } from '@threadlog/events';

/** What one call has reported. A durable tool repeats its earlier values at each entry, and those are left out. */
export function progressValues(
  callId: string,
  reports: readonly ProgressReport[],
  events: readonly ThreadlogEvent[],
): unknown[] {
  const entries = events.filter(({ type, data }) => type === 'ActionStarted' && data.call_id === callId);
  const firstEntryOf = new Map<string, number>();
  const values: unknown[] = [];
  for (const { call_id, after_version, value } of reports) {
    if (call_id !== callId) continue;
    const entry = entries.findLastIndex(({ version }) => version <= after_version);
    const json = JSON.stringify(value);
    if (!firstEntryOf.has(json)) firstEntryOf.set(json, entry);
    if (firstEntryOf.get(json) === entry) values.push(JSON.parse(json));
  }
  return values;
}
