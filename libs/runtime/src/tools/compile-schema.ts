import type { JSONSchema7 } from '@ai-sdk/provider';
import Ajv from 'ajv';
import type { Options, ValidateFunction } from 'ajv';
import Ajv2019 from 'ajv/dist/2019';
import Ajv2020 from 'ajv/dist/2020';
import addFormats from 'ajv-formats';
import { memoize } from 'es-toolkit/function';
import { mapValues } from 'es-toolkit/object';
import { isObject } from '@threadlog/turn';

/** Patterns written for other languages have escapes, such as `\_`, that JavaScript refuses in Unicode mode. */
function tolerantRegExp(pattern: string, flags: string): RegExp {
  try {
    return new RegExp(pattern, flags);
  } catch {
    return new RegExp(pattern);
  }
}

// Schemas written for models carry keywords and formats that a validator does not know.
const options: Options = {
  strict: false,
  logger: false,
  addUsedSchema: false,
  code: { regExp: Object.assign(tolerantRegExp, { code: 'tolerantRegExp' }) },
};
const DRAFTS = { 7: Ajv, 2019: Ajv2019, 2020: Ajv2020 };
type Draft = keyof typeof DRAFTS;
const sharedAjv = memoize((draft: Draft) => addFormats(new DRAFTS[draft](options)));

const HOLD_DATA = ['const', 'default', 'enum', 'examples', 'dependentRequired'];
const HOLD_SCHEMAS_BY_NAME = [
  'properties',
  'patternProperties',
  'definitions',
  '$defs',
  'dependencies',
  'dependentSchemas',
];

/** Compiles a schema of any draft from 04 to 2020-12. It throws if the schema is not valid. */
export const compileSchema = (schema: JSONSchema7) =>
  compileBy(schema, (draft, form) => sharedAjv(draft).compile(form));

/** As `compileSchema`, but nothing of it stays behind, since Ajv keeps all that it has compiled. `guard` runs the compiling. */
export function compileAlone(
  schema: JSONSchema7,
  guard: (compile: () => ValidateFunction) => ValidateFunction,
) {
  return compileBy(schema, (draft, form) => {
    const checker = sharedAjv(draft);
    if (!checker.validateSchema(form))
      throw new Error(checker.errorsText(checker.errors, { dataVar: 'schema' }));
    const ajv = addFormats(new DRAFTS[draft]({ ...options, validateSchema: false, meta: false }));
    return guard(() => ajv.compile(form));
  });
}

function compileBy(
  { $schema = '', ...given }: JSONSchema7,
  compile: (draft: Draft, form: object) => ValidateFunction,
): ValidateFunction {
  // Without an id, Ajv cannot follow a `$ref` to the root.
  const schema = { $id: 'arguments', ...(inFormOfAjv(given) as object) };
  const errors: unknown[] = [];
  for (const draft of draftsToTry($schema)) {
    try {
      return compile(draft, schema);
    } catch (error) {
      errors.push(error);
    }
  }
  throw errors[0];
}

/** A schema that names no draft is of 2020-12, as MCP has it, unless it has a form that only draft 07 allows. */
function draftsToTry($schema: string): Draft[] {
  if (/draft-0\d/.test($schema)) return [7];
  return /2019/.test($schema) ? [2019] : [2020, 7];
}

/** Draft 04 has `id` for `$id`, and flags beside `minimum` and `maximum` for exclusive bounds. So has OpenAPI 3.0. */
function inFormOfAjv(schema: unknown): unknown {
  if (Array.isArray(schema)) return schema.map(inFormOfAjv);
  if (!isObject(schema)) return schema;
  const upgraded = mapValues(schema, (value, keyword) => {
    if (HOLD_DATA.includes(keyword)) return value;
    const isByName = HOLD_SCHEMAS_BY_NAME.includes(keyword) && isObject(value);
    return isByName ? mapValues(value, inFormOfAjv) : inFormOfAjv(value);
  });
  if (typeof upgraded.id === 'string' && upgraded.id.startsWith('#')) upgraded.$id ??= upgraded.id;
  delete upgraded.id;
  // With this keyword Ajv would answer with a promise. No keyword that it knows here needs one.
  delete upgraded.$async;
  for (const [flag, bound] of Object.entries({ exclusiveMinimum: 'minimum', exclusiveMaximum: 'maximum' })) {
    if (upgraded[flag] === true) upgraded[flag] = upgraded[bound];
    else if (upgraded[flag] === false) delete upgraded[flag];
  }
  return upgraded;
}
