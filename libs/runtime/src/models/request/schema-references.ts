import { unescape } from 'node:querystring';
import { omit, pick } from 'es-toolkit/object';
import { asSchema, mapInner } from './schema-walk';
import type { Schema } from './schema-walk';

const DEFINITIONS = '#/$defs/';
/** Gemini's package writes references out, and gives up on a schema that grows much larger or deeper than this. */
const MOST_WRITTEN_OUT = { schemas: 1500, depth: 40 };

/** The same schema with every reference in the one form that all providers take: `#/$defs/name`. */
export function withPlainReferences(root: Schema): Schema {
  const names = new Map<unknown, string>();
  const $defs: Record<string, Schema> = {};
  const nameOf = (target: unknown, reference: string): string => {
    const known = names.get(target);
    if (known) return known;
    let name = /[\w-]*$/.exec(reference)?.[0] || 'root';
    while (name in $defs) name += '_';
    names.set(target, name);
    $defs[name] = {};
    $defs[name] = rewrite(asSchema(target));
    return name;
  };
  const rewrite = (schema: Schema): Schema => {
    const { $ref, ...rest } = mapInner(omit(schema, ['$defs', 'definitions', '$id', '$anchor']), rewrite);
    const target = typeof $ref === 'string' ? targetOf($ref, root) : undefined;
    // A reference to another document cannot be followed, so what it stands for may be anything.
    return target === undefined ? rest : { ...rest, $ref: DEFINITIONS + nameOf(target, $ref as string) };
  };
  const rewritten = rewrite(root);
  return names.size > 0 ? { ...rewritten, $defs } : rewritten;
}

function targetOf(reference: string, root: Schema): unknown {
  const [document = '', pointer = ''] = reference.split('#');
  const isLocal = (document === '' || document === root.$id) && /^(\/|$)/.test(pointer);
  if (!isLocal) return undefined;
  // This decodes like decodeURIComponent, but leaves a stray "%" as it is.
  const keys = unescape(pointer).split('/').slice(1);
  return keys.reduce<unknown>((value, escaped) => {
    const key = escaped.replaceAll('~1', '/').replaceAll('~0', '~');
    return typeof value === 'object' && value !== null && Object.hasOwn(value, key)
      ? (value as Schema)[key]
      : undefined;
  }, root);
}

/** What a plain reference stands for. */
export function definitionOf({ $ref }: Schema, root: Schema): Schema | undefined {
  return typeof $ref === 'string'
    ? asSchema(asSchema(root.$defs)[$ref.slice(DEFINITIONS.length)])
    : undefined;
}

/** If writing the references out would make the schema too large, the deeper ones become their type alone. */
export function withinSizeWrittenOut(root: Schema): Schema {
  if (root.$defs === undefined) return root;
  const outline = (schema: Schema) => pick(schema, ['type', 'description']);
  const writeOut = (mostReferences: number): Schema | undefined => {
    let left = MOST_WRITTEN_OUT.schemas;
    const write = (schema: Schema, path: Schema[], depth: number): Schema => {
      if (depth > MOST_WRITTEN_OUT.depth) left = 0;
      left--;
      if (left < 0) return {};
      const target = definitionOf(schema, root);
      if (!target) return mapInner(schema, (inner) => write(inner, path, depth + 1));
      const whole = { ...target, ...omit(schema, ['$ref']) };
      const stops = path.includes(target) || path.length >= mostReferences;
      return stops ? outline(whole) : write(whole, [...path, target], depth + 1);
    };
    const written = write(omit(root, ['$defs']), [], 0);
    return left < 0 ? undefined : written;
  };
  return writeOut(Infinity) ? root : (writeOut(3) ?? writeOut(1) ?? writeOut(0) ?? root);
}
