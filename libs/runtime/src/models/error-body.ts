// Servers put an error's text, and the time to wait, in many places.
import { uniq } from 'es-toolkit/array';
import { sumBy } from 'es-toolkit/math';
import type { Redact } from '@threadlog/redaction';
import { isObject, parseOutput } from '@threadlog/turn';

const LONGEST_CAUSE = 2000;

/** The cause in the body of a refusal, as text or already parsed. It is cut last, so that no half of a key stays. */
export function causeIn(body: unknown, withoutKeys: Redact): string | undefined {
  const cause = withoutKeys(textIn(body) ?? '');
  return cause.trim().slice(0, LONGEST_CAUSE) || undefined;
}

function textIn(value: unknown): string | undefined {
  if (typeof value === 'string') {
    const parsed = /^\s*[[{]/.test(value) ? parseOutput(value) : undefined;
    return textIn(parsed) ?? (/^\s*</.test(value) ? titleOf(value) : value);
  }
  if (Array.isArray(value)) return value.map(textIn).filter(Boolean).join('; ') || undefined;
  if (!isObject(value)) return undefined;
  // FastAPI's form for a field that is wrong.
  if (Array.isArray(value.loc) && typeof value.msg === 'string')
    return `${value.loc.join('.')}: ${value.msg}`;
  // OpenRouter's own message says only that the provider behind it failed.
  const passedOn = isObject(value.metadata) ? value.metadata.raw : undefined;
  const places = [value.error, value.message, value.msg, value.detail, value.errors, passedOn];
  return uniq(places.map(textIn).filter(Boolean)).join(': ') || undefined;
}

/** A proxy's page of HTML. */
const titleOf = (page: string) => /<title>([^<]*)/i.exec(page)?.[1] ?? page;

/** Such as `context_length_exceeded`, at any depth. Only Gemini's `quotaId` says whether a quota is a day's. */
export const codesIn = (body = '') => body.match(/(?<="(code|type|reason|quotaId)\\?": ?\\?")\w+/g) ?? [];

const MS_PER_UNIT: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

/** The longest wait that the headers or the body ask for. */
export function waitMsIn(headers: Record<string, string> = {}, body = ''): number | undefined {
  const after = headers['retry-after'] ?? '';
  // Gemini's RetryInfo, and the sentence of OpenAI, Groq and others, as in "1m26.4s" or "20 seconds".
  const written =
    /(?:retryDelay\\*": ?\\*"|(?:try again|retry) (?:in|after) )((?:[\d.]+ ?(?:ms|milli|[smh]))+)/i.exec(
      body,
    )?.[1];
  const parts = [...(written ?? '').replace('milli', 'ms').matchAll(/([\d.]+) ?(ms|[smh])/g)];
  const waits = [
    Number.isNaN(Number(after)) ? Date.parse(after) - Date.now() : Number(after) * 1000,
    Number(headers['retry-after-ms']),
    sumBy(parts, ([, amount, unit = '']) => Number(amount) * (MS_PER_UNIT[unit] ?? 0)),
  ];
  return Math.max(0, ...waits.filter(Number.isFinite)) || undefined;
}
