/** Spells a row's time as the API does: `+00:00`, and the fewest of 0, 3 or 6 digits that lose nothing. */
export function apiTime(time: string): string {
  return time.replace(/(\.000000|000)?Z$/, '+00:00');
}
