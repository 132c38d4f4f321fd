import { isObject, schemasIn } from './json';

/** `parameters` is read as a protocol buffer, so a keyword that is not one of its fields is an error. */
const FIELDS = new Set(
  [
    'type format title description nullable enum default example',
    'items minItems maxItems properties required minProperties maxProperties propertyOrdering',
    'minLength maxLength pattern minimum maximum anyOf oneOf allOf',
  ].flatMap((line) => line.split(' ')),
);
const BRANCHES = { anyOf: 'any_of', oneOf: 'one_of', allOf: 'all_of' };

/** The faults of a declaration's `parameters`, which is the OpenAPI form. */
export function* parametersFaults(schema, at) {
  const unknown = (key) => `Invalid JSON payload received. Unknown name "${key}" at '${at}'`;
  for (const key of Object.keys(schema)) {
    if (!FIELDS.has(key)) yield `${unknown(key)}: Cannot find field.`;
  }
  for (const key of ['type', 'items']) {
    if (Array.isArray(schema[key])) yield `${unknown(key)}: Proto field is not repeating, cannot start list.`;
  }

  const { properties = {}, required = [], items } = schema;
  const type = schema.type?.toLowerCase();
  const invalid = (field, why) => `* GenerateContentRequest.${at}.${field}: ${why}\n`;
  if (type === 'array' && !items) yield invalid('items', 'missing field.');
  if (type !== 'object') {
    if (Object.keys(properties).length > 0) yield invalid('properties', 'only allowed for OBJECT type');
    if (required.length > 0) yield invalid('required', 'only allowed for OBJECT type');
  }
  for (const [index, name] of required.entries()) {
    if (!Object.hasOwn(properties, name)) yield invalid(`required[${index}]`, 'property is not defined');
  }

  for (const [name, inner] of Object.entries(properties)) {
    yield* parametersFaults(inner, `${at}.properties[${name}]`);
  }
  if (items) yield* parametersFaults(items, `${at}.items`);
  for (const [keyword, field] of Object.entries(BRANCHES)) {
    for (const [index, inner] of (schema[keyword] ?? []).entries()) {
      yield* parametersFaults(inner, `${at}.${field}[${index}]`);
    }
  }
}

/** The faults of a declaration's `parametersJsonSchema`, which takes any keyword. */
export function* jsonSchemaFaults(root) {
  const targets = ['#', ...Object.keys(root.$defs ?? {}).map((name) => `#/$defs/${name}`)];
  for (const { schema, path } of schemasIn(root)) {
    if (isObject(schema) && schema.$ref !== undefined && !targets.includes(schema.$ref)) {
      yield `reference to undefined schema at ${path.join('.')}`;
    }
  }
}
