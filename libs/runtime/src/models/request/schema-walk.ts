import { mapValues } from 'es-toolkit/object';
import { isObject } from '@threadlog/turn';

/** A JSON Schema of any draft. One from an MCP server may not be valid at all. */
export type Schema = Record<string, unknown>;

export const BRANCHES = ['allOf', 'anyOf', 'oneOf'] as const;
const BY_NAME = ['properties', 'patternProperties', 'dependentSchemas', '$defs', 'definitions'];
const LISTED: string[] = [...BRANCHES, 'prefixItems'];
const SINGLE_OR_LISTED = ['items', 'contains', 'propertyNames', 'not', 'if', 'then', 'else'];
/** These are often `false`, which every provider takes. */
const MAY_BE_BOOLEAN = [
  'additionalProperties',
  'additionalItems',
  'unevaluatedProperties',
  'unevaluatedItems',
];

export const asSchema = (value: unknown): Schema => (isObject(value) ? value : {});
export const asList = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

/** A copy of `schema` with each schema directly inside it changed. One that is no object becomes `{}`. */
export function mapInner(schema: Schema, change: (inner: Schema) => Schema): Schema {
  const one = (inner: unknown) => change(asSchema(inner));
  return mapValues(schema, (value, keyword) => {
    if (BY_NAME.includes(keyword)) return mapValues(asSchema(value), one);
    if (LISTED.includes(keyword)) return asList(value).map(one);
    if (SINGLE_OR_LISTED.includes(keyword)) return Array.isArray(value) ? value.map(one) : one(value);
    return MAY_BE_BOOLEAN.includes(keyword) && isObject(value) ? one(value) : value;
  });
}

/** For what a provider's schema cannot say, and the model should still know. */
export function withNote(schema: Schema, note: string): Schema {
  return { ...schema, description: [schema.description, note].filter(Boolean).join(' ') };
}
