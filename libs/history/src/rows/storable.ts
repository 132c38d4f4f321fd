// PostgreSQL holds neither NUL nor half a surrogate pair, so tables have U+FFFD there. The log keeps the original.

export function storableText(text: string): string {
  return text.toWellFormed().replaceAll('\0', '\uFFFD');
}

/** JSON.stringify escapes just the surrogates that are alone. An escaped backslash is matched so as to be skipped. */
const UNSTORABLE_ESCAPE = /\\(?:\\|u0000|ud[89a-f][0-9a-f]{2})/g;

export function storableJson(value: unknown): string {
  const json = JSON.stringify(value) ?? 'null';
  return json.includes('\\u')
    ? json.replace(UNSTORABLE_ESCAPE, (escape) => (escape === '\\\\' ? escape : '\uFFFD'))
    : json;
}
