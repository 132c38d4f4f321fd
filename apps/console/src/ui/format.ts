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

export const formatNumber = (value: number) => whole.format(value);
export const formatCompact = (value: number) => compact.format(value);
export const formatPercent = (ratio: number) => percent.format(ratio);

export const countOf = (count: number, noun: string) =>
  `${whole.format(count)} ${noun}${count === 1 ? '' : 's'}`;

export function formatDuration(ms: number): string {
  if (ms < 999.5) return `${Math.round(ms)} ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

/** A turn often costs less than a cent, which two decimals would show as nothing. */
export function formatCost(usd: string | number): string {
  const value = Number(usd);
  return (value > 0 && value < 1 ? fractions : cents).format(value);
}

export function formatTime(time: string): string {
  const date = new Date(time);
  return (date.toDateString() === new Date().toDateString() ? clock : dayAndClock).format(date);
}

/** More than a line holds. The style sheet cuts it to fit. */
export const preview = (text: string) => text.slice(0, 160).toWellFormed();

export const jsonText = (value: unknown) => JSON.stringify(value ?? null);
