const DAY_MS = 86_400_000;

/** Days in UTC, as the stats count them, oldest first and ending today. */
export function lastDays(count: number, now: number): string[] {
  return Array.from({ length: count }, (_, index) =>
    new Date(now - (count - 1 - index) * DAY_MS).toISOString().slice(0, 10),
  );
}
