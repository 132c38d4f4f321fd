// What a JSON Schema allows at one place in the arguments. Only a "no" is certain: the tool's own check has the last word.
import { unescape } from 'node:querystring';
import { isObject } from '@threadlog/turn';

type Schema = Record<string, unknown>;

/** The way from the whole arguments to one value in them. */
export type Place = readonly { holder: object; key: string | number }[];

/** `spend` is called for each schema that is looked at, and ends the search by giving false. */
export function mayHold(root: Schema, place: Place, value: unknown, spend: () => boolean): boolean {
  const allows = (schema: unknown, depth: number): boolean => {
    if (!isObject(schema) || !spend()) return true;
    const step = place[depth];
    const here = (other: unknown) => allows(other, depth);
    const inSome = (branches: unknown) =>
      !Array.isArray(branches) ||
      branches.some((branch) => !isForOtherObjects(resolved(branch, root), step?.holder) && here(branch));
    return (
      takesKindOf(schema, step ? step.holder : value) &&
      here(targetOf(schema, root)) &&
      listOf(schema.allOf).every(here) &&
      inSome(schema.anyOf) &&
      inSome(schema.oneOf) &&
      (!step || allows(innerSchema(schema, step.key), depth + 1))
    );
  };
  return allows(root, 0);
}

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const fieldsOf = (value: unknown): Schema => (isObject(value) ? value : {});
const ownField = (holder: unknown, key: string): unknown =>
  typeof holder === 'object' && holder !== null && Object.hasOwn(holder, key)
    ? (holder as Schema)[key]
    : undefined;

function takesKindOf(schema: Schema, value: unknown): boolean {
  if (value === null && schema.nullable === true) return true;
  const isContainer = typeof value === 'object' && value !== null;
  const listed = 'const' in schema ? [schema.const] : schema.enum;
  if (Array.isArray(listed) && !isContainer && !listed.includes(value)) return false;
  const types = [schema.type ?? []].flat();
  if (types.length === 0 || (Number.isInteger(value) && types.includes('integer'))) return true;
  return types.includes(value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value);
}

/** The branches of a union are mostly told apart by a key that they require, or by a tag such as `kind: "refund"`. */
function isForOtherObjects(branch: Schema, value: unknown): boolean {
  if (!isObject(value)) return false;
  return listOf(branch.required).some((key) => {
    const given = ownField(value, String(key));
    const property = fieldsOf(ownField(branch.properties, String(key)));
    const tags = 'const' in property ? [property.const] : listOf(property.enum);
    const isTag = tags.length > 0 && tags.every((tag) => typeof tag === 'string');
    return given === undefined || (isTag && !tags.some((tag) => tag === given));
  });
}

function innerSchema(schema: Schema, key: string | number): unknown {
  if (typeof key === 'number') {
    const { items, prefixItems, additionalItems } = schema;
    return Array.isArray(items) ? (items[key] ?? additionalItems) : (listOf(prefixItems)[key] ?? items);
  }
  const forOtherKeys = schema.patternProperties ? undefined : schema.additionalProperties;
  return ownField(schema.properties, key) ?? forOtherKeys;
}

const resolved = (schema: unknown, root: Schema) => fieldsOf(targetOf(fieldsOf(schema), root) ?? schema);

function targetOf({ $ref }: Schema, root: Schema): unknown {
  if (typeof $ref !== 'string' || !/^#(\/|$)/.test($ref)) return undefined;
  const keys = unescape($ref).split('/').slice(1);
  return keys.reduce<unknown>(
    (at, key) => ownField(at, key.replaceAll('~1', '/').replaceAll('~0', '~')),
    root,
  );
}
