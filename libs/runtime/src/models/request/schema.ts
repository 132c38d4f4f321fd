// A tool's schema as providers take it. It may allow more than the original, against which arguments are still checked.
import { intersection, uniq, uniqWith } from 'es-toolkit/array';
import { mapValues, omit, pick, pickBy } from 'es-toolkit/object';
import { isEqual } from 'es-toolkit/predicate';
import { definitionOf, withinSizeWrittenOut, withPlainReferences } from './schema-references';
import { asList, asSchema, BRANCHES, mapInner, withNote } from './schema-walk';
import type { Schema } from './schema-walk';

const NOT_AT_THE_ROOT = [...BRANCHES, '$ref', 'enum', 'const', 'not', 'if', 'then', 'else'];

export function adaptSchema(original: Schema, isForGemini: boolean): Schema {
  const schema = withObjectAtRoot(withPlainReferences(original));
  const adapt = (inner: Schema): Schema => {
    const adapted = mapInner(withTypedBranches(withItems(withoutMistakes(inner))), adapt);
    return isForGemini ? inGeminisSubset(adapted) : adapted;
  };
  return isForGemini ? withinSizeWrittenOut(adapt(schema)) : adapt(schema);
}

/** The root must be one object with its properties, so those of its branches are listed together. */
function withObjectAtRoot(root: Schema): Schema {
  const { properties, required, choices } = fieldsOf(root, root, []);
  const merged = mapValues(properties, (given) => {
    const forms = uniqWith(given, isEqual);
    return forms.length > 1 ? { anyOf: forms } : forms[0];
  });
  const own = omit({ ...definitionOf(root, root), ...root }, NOT_AT_THE_ROOT);
  const object = { ...own, type: 'object', properties: merged, ...(required.length > 0 && { required }) };
  return choices.reduce(withNote, object);
}

interface Fields {
  /** Each with every schema that a branch gives it. */
  properties: Record<string, unknown[]>;
  required: unknown[];
  /** The alternatives, in words. */
  choices: string[];
}

function fieldsOf(schema: Schema, root: Schema, outer: Schema[]): Fields {
  const of = (inner: unknown) => fieldsOf(asSchema(inner), root, [...outer, schema]);
  const target = definitionOf(schema, root);
  const all = [...asList(schema.allOf), ...(target && !outer.includes(target) ? [target] : [])].map(of);
  const alternatives = [schema.anyOf, schema.oneOf]
    .map((branches) => asList(branches).map(of))
    .filter(({ length }) => length > 0);

  const properties = mapValues(asSchema(schema.properties), (property) => [property]);
  for (const [name, forms] of [...all, ...alternatives.flat()].flatMap((part) =>
    Object.entries(part.properties),
  )) {
    // What holds in every case is the better description.
    if (!Object.hasOwn(asSchema(schema.properties), name))
      properties[name] = [...asList(properties[name]), ...forms];
  }
  const requiredByEach = (branches: Fields[]) =>
    branches.map(({ required }) => required).reduce((a, b) => intersection(a, b));
  return {
    properties,
    required: uniq([
      ...asList(schema.required),
      ...all.flatMap(({ required }) => required),
      ...alternatives.flatMap(requiredByEach),
    ]),
    choices: [...all.flatMap(({ choices }) => choices), ...alternatives.flatMap(inWords)],
  };
}

function inWords(branches: Fields[]): string[] {
  const demands = uniq(branches.map(({ required }) => required.join(' and ') || 'none of these'));
  return demands.length > 1 ? [`Give ${demands.join(', or ')}.`] : [];
}

const TYPES = ['string', 'number', 'integer', 'boolean', 'null', 'array', 'object'];
const isFilledList = (value: unknown) => asList(value).length > 0;
const isNumber = (value: unknown) => typeof value === 'number';
const isText = (value: unknown) => typeof value === 'string';
const VALID: Record<string, (value: unknown) => boolean> = {
  type: (value) => [value].flat().length > 0 && [value].flat().every((type) => TYPES.includes(String(type))),
  required: (value) => Array.isArray(value) && value.every(isText),
  description: isText,
  format: isText,
  exclusiveMinimum: isNumber,
  exclusiveMaximum: isNumber,
  enum: isFilledList,
  allOf: isFilledList,
  anyOf: isFilledList,
  oneOf: isFilledList,
  prefixItems: isFilledList,
};

/** Anthropic checks a schema against draft 2020-12. Older drafts' spellings fail there, as do some servers' own. */
function withoutMistakes(schema: Schema): Schema {
  return pickBy(
    schema,
    (value, keyword) => !Object.hasOwn(VALID, keyword) || VALID[keyword]?.(value) === true,
  );
}

/** An array must have `items`, and that must be one schema. */
function withItems(schema: Schema): Schema {
  const tuple = asList(schema.prefixItems ?? schema.items);
  if (tuple.length > 0) {
    const forms = uniqWith(tuple, isEqual);
    const list = {
      ...omit(schema, ['prefixItems', 'additionalItems']),
      items: forms.length > 1 ? { anyOf: forms } : forms[0],
    };
    return withNote(list, `In this order: ${JSON.stringify(tuple)}.`);
  }
  return [schema.type].flat().includes('array') ? { ...schema, items: asSchema(schema.items) } : schema;
}

const OF_A_TYPE = ['type', 'properties', 'required', 'items'];

/** Moonshot takes no `type` beside `anyOf`, and Gemini no branch that leaves its type to the schema around it. */
function withTypedBranches(schema: Schema): Schema {
  if (!Array.isArray(schema.anyOf) || !OF_A_TYPE.some((keyword) => keyword in schema)) return schema;
  const anyOf = schema.anyOf.map(asSchema).map((branch) => {
    if (branch.$ref !== undefined) return branch;
    const properties = { ...asSchema(schema.properties), ...asSchema(branch.properties) };
    const required = uniq([...asList(schema.required), ...asList(branch.required)]);
    return {
      ...pick(schema, ['type', 'items']),
      ...branch,
      ...(Object.keys(properties).length > 0 && { properties }),
      ...(required.length > 0 && { required }),
    };
  });
  return { ...omit(schema, OF_A_TYPE), anyOf };
}

function inGeminisSubset(given: Schema): Schema {
  const schema = withUniformValues(given.properties ? { type: 'object', ...given } : given);
  const types = [schema.type ?? []].flat();
  const properties = asSchema(schema.properties);
  const required = asList(schema.required).filter((name) => Object.hasOwn(properties, String(name)));
  const fieldsFor = (type: unknown): Schema => {
    if (type === 'array') return { items: schema.items };
    return type === 'object' ? { properties, ...(required.length > 0 && { required }) } : {};
  };
  const rest = omit(schema, OF_A_TYPE);
  const [type, ...others] = types.filter((name) => name !== 'null');
  if (others.length > 0) return { ...rest, anyOf: types.map((name) => ({ type: name, ...fieldsFor(name) })) };
  return types.length > 0 ? { ...rest, type: schema.type, ...fieldsFor(type) } : rest;
}

/** Gemini lists values only if they are all texts, all numbers or all booleans, as `type` says. */
function withUniformValues(schema: Schema): Schema {
  if (!('enum' in schema || 'const' in schema)) return schema;
  const values = 'enum' in schema ? asList(schema.enum) : [schema.const];
  const types = [schema.type ?? ['string', 'number', 'boolean', 'null']].flat();
  const isOf = (type: unknown) => (value: unknown) =>
    type === 'integer' ? Number.isInteger(value) : typeof value === type;
  const listed = types.includes('null') ? values.filter((value) => value !== null) : values;
  const isUniform = listed.length > 0 && types.some((type) => type !== 'object' && listed.every(isOf(type)));
  return isUniform ? schema : withNote(omit(schema, ['enum', 'const']), `One of: ${JSON.stringify(values)}.`);
}
