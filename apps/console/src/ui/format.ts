const whole = new Intl.NumberFormat('en');
const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 });
const cents = new Intl.NumberFormat('en', { style: 'currency', currency: 'USD' });
const fractions = new Intl.NumberFormat('en', {
  style: 'currency',
  currency: 'USD',
  maximumSignificantDigits: 3,
  minimumSignificantDigits: 2,
});
const percent = new Intl.NumberFormat('en', { style: 'percent', maximumFractionDigits: 1 });
const clock = new Intl.DateTimeFormat(undefined, { timeStyle: 'short' });
const dayAndClock = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short' });
const day = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium' });
const dayOfYear = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric' });

export interface Priced {
  cost_usd: string | null;
  known_cost_usd?: string;
}

export const formatNumber = (value: number) => whole.format(value);
export const formatCompact = (value: number) => compact.format(value);
export const formatPercent = (ratio: number) => percent.format(ratio);

export const countOf = (count: number, noun: string) =>
  `${whole.format(count)} ${noun}${count === 1 ? '' : 's'}`;

export function formatDuration(ms: number): string {
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  const minutes = Math.round(seconds / 60);
  if (minutes < 1440) return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
  const hours = Math.round(minutes / 60);
  return `${Math.floor(hours / 24)} d ${hours % 24} h`;
}

/** A turn often costs less than a cent, which two decimals would show as nothing. */
export function formatCost(usd: string | number): string {
  const value = Number(usd);
  return (value > 0 && value < 1 ? fractions : cents).format(value);
}

/** A sum that lacks a part must not pass for the whole, nor hide the parts that are known. */
export function formatSpend({ cost_usd, known_cost_usd }: Priced, lacksCalls = false): string {
  if (cost_usd !== null && !lacksCalls) return formatCost(cost_usd);
  const known = Number(cost_usd ?? known_cost_usd ?? 0);
  return known > 0 ? `at least ${formatCost(known)}` : 'unknown';
}

export function formatBytes(bytes: number): string {
  if (bytes < 1000) return countOf(bytes, 'byte');
  return bytes < 999_500 ? `${Math.round(bytes / 1000)} kB` : `${(bytes / 1_000_000).toFixed(1)} MB`;
}

/** For a narrow list: the time today, and otherwise the day. */
export function formatDay(time: string): string {
  const date = new Date(time);
  if (isToday(date)) return clock.format(date);
  return (date.getFullYear() === new Date().getFullYear() ? dayOfYear : day).format(date);
}

const isToday = (date: Date) => date.toDateString() === new Date().toDateString();

export function formatTime(time: string): string {
  const date = new Date(time);
  return (isToday(date) ? clock : dayAndClock).format(date);
}

/** More than a line holds. The style sheet cuts it to fit. */
export const preview = (text: string) => text.slice(0, 160).toWellFormed();

export const jsonText = (value: unknown) => JSON.stringify(value ?? null);
