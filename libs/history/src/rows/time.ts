/** Microseconds since 1970 from an RFC 3339 time. */
export function toMicros(time: string): number {
  const beyondMillis = /\.\d{3}(\d{1,3})/.exec(time)?.[1] ?? '';
  return Date.parse(time) * 1000 + Number(beyondMillis.padEnd(3, '0'));
}

export function toRowTime(micros: number): string {
  const second = Math.floor(micros / 1e6);
  const upToFraction = new Date(second * 1000).toISOString().slice(0, -4);
  return `${upToFraction}${String(micros - second * 1e6).padStart(6, '0')}Z`;
}
