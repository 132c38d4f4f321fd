import { parseJson } from '@threadlog/turn';

export interface JsonToken {
  kind: 'key' | 'string' | 'literal' | 'plain';
  text: string;
}

const TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]|[^\s{}[\],:"]+/g;
const DEEPEST_INDENT = 20;

/**
 * Indents JSON and keeps each token as it was written: parsing and printing would round long numbers
 * and drop repeated keys. Undefined for text that is not JSON.
 */
export function jsonTokens(text: string): JsonToken[] | undefined {
  if (parseJson(text) === undefined) return undefined;
  const parts = text.match(TOKEN) ?? [];
  const opens = (part?: string) => part === '{' || part === '[';
  const closes = (part?: string) => part === '}' || part === ']';
  let depth = 0;
  const newLine = () => `\n${'  '.repeat(Math.min(depth, DEEPEST_INDENT))}`;
  return parts.map((part, index): JsonToken => {
    const next = parts[index + 1];
    if (opens(part)) {
      depth++;
      return { kind: 'plain', text: closes(next) ? part : part + newLine() };
    }
    if (closes(part)) {
      depth--;
      return { kind: 'plain', text: opens(parts[index - 1]) ? part : newLine() + part };
    }
    if (part === ',') return { kind: 'plain', text: part + newLine() };
    if (part === ':') return { kind: 'plain', text: ': ' };
    if (!part.startsWith('"')) return { kind: 'literal', text: part };
    return { kind: next === ':' ? 'key' : 'string', text: part };
  });
}

export const indentJson = (text: string) =>
  jsonTokens(text)
    ?.map((token) => token.text)
    .join('') ?? text;
