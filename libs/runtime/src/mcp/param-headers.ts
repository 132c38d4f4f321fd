// From 2026-07-28 a server over HTTP may mark parameters with `x-mcp-header`, and refuses a call whose headers do not
// repeat them. The client does this only within its own `callTool` and `listTools`.
import { isObject } from '@threadlog/turn';
import { asSchema, mapInner } from '../models/request/schema-walk';
import type { Schema } from '../models/request/schema-walk';

export interface MirroredParameter {
  header: string;
  path: string[];
}

const MARK = 'x-mcp-header';
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const TYPES: unknown[] = ['string', 'integer', 'boolean'];

/** Undefined if a mark breaks the protocol's rules. */
export function mirroredParameters(schema: Schema): MirroredParameter[] | undefined {
  const mirrored = markedProperties(schema, []);
  const names = new Set(mirrored.map(({ header }) => header.toLowerCase()));
  return names.size === countMarks(schema) ? mirrored : undefined;
}

/** Those with a valid mark that are reached through `properties` alone. */
function markedProperties(schema: Schema, above: string[]): MirroredParameter[] {
  return Object.entries(asSchema(schema.properties)).flatMap(([name, value]) => {
    const property = asSchema(value);
    const header = property[MARK];
    const path = [...above, name];
    const isValid = typeof header === 'string' && HEADER_NAME.test(header) && TYPES.includes(property.type);
    return isValid ? [{ header, path }] : markedProperties(property, path);
  });
}

function countMarks(schema: Schema): number {
  let count = MARK in schema ? 1 : 0;
  mapInner(schema, (inner) => {
    count += countMarks(inner);
    return inner;
  });
  return count;
}

export function paramHeaders(mirrored: readonly MirroredParameter[], args: unknown): Record<string, string> {
  const entries = mirrored.flatMap(({ header, path }) => {
    const value = path.reduce((outer, name) => (isObject(outer) ? outer[name] : undefined), args);
    const isPlain = typeof value === 'string' || typeof value === 'number' || typeof value === 'boolean';
    return isPlain ? [[`Mcp-Param-${header}`, encoded(String(value))] as const] : [];
  });
  return Object.fromEntries(entries);
}

function encoded(value: string): string {
  const looksEncoded = value.startsWith('=?base64?') && value.endsWith('?=');
  const isSafe = /^[ -~]+$/.test(value) && value === value.trim() && !looksEncoded;
  return isSafe ? value : `=?base64?${Buffer.from(value).toString('base64')}?=`;
}
