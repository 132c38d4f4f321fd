import { escapeRegExp } from 'es-toolkit/string';
import { findSecrets } from './find-secrets';

export type Redact = (text: string) => string;

const MARK = '[REDACTED]';
/** A shorter value is a placeholder such as "ollama", and would be found in ordinary text. */
export const SHORTEST_SECRET = 8;

/** Whoever has the value of one of these variables can sign in as someone else. */
export const SIGN_IN_SECRETS = ['THREADLOG_TOKEN', 'THREADLOG_JWT_SECRET'] as const;

export const KEEP_ALL: Redact = (text) => text;

function redactWellKnown(text: string): string {
  let redacted = '';
  let position = 0;
  for (const { start, end } of findSecrets(text)) {
    redacted += text.slice(position, start) + MARK;
    position = end;
  }
  return redacted + text.slice(position);
}

/** Replaces these exact values, also as JSON and URLs spell them. */
function redactValues(values: readonly string[]): Redact {
  const spellings = values
    .filter((value) => value.length >= SHORTEST_SECRET)
    .flatMap((value) => [
      value,
      JSON.stringify(value).slice(1, -1),
      encodeURIComponent(value.toWellFormed()),
    ]);
  const longestFirst = [...new Set(spellings)].sort((a, b) => b.length - a.length);
  return (text) => longestFirst.reduce((rest, value) => rest.replaceAll(value, MARK), text);
}

/** For values that are known to be keys, however short. A short one is replaced only where it is a whole word. */
export function redactCredentials(values: readonly string[]): Redact {
  const withoutLong = redactValues(values);
  const short = values.filter((value) => value !== '' && value.length < SHORTEST_SECRET);
  if (short.length === 0) return withoutLong;
  const words = new RegExp(`(?<![a-zA-Z\\d])(?:${short.map(escapeRegExp).join('|')})(?![a-zA-Z\\d])`, 'g');
  return (text) => withoutLong(text).replace(words, MARK);
}

export function redactSecrets(values: readonly string[], patterns: readonly RegExp[] = []): Redact {
  const withoutValues = redactValues(values);
  const own = patterns.map(({ source, flags }) => new RegExp(source, `${flags.replace(/[gy]/g, '')}g`));
  return (text) => {
    let rest = redactWellKnown(withoutValues(text));
    for (const pattern of own) rest = rest.replace(pattern, (found) => found && MARK);
    return rest;
  };
}
