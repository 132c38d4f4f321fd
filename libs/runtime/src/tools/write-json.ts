import { types } from 'node:util';
import { isPlainObject } from 'es-toolkit/predicate';

export const isStream = (value: object) => hasMethod(value, 'getReader') || hasMethod(value, 'pipe');

export const hasMethod = (value: object, name: PropertyKey) =>
  typeof (value as Record<PropertyKey, unknown>)[name] === 'function';

/** Such as "Response with status 500". */
export function kindOf(value: unknown): string {
  if (typeof value !== 'object' || value === null) return typeof value;
  const kind = (value as { constructor?: { name?: string } }).constructor?.name || 'object';
  return 'status' in value && typeof value.status === 'number' ? `${kind} with status ${value.status}` : kind;
}

/**
 * As `JSON.stringify`, but it writes what that would refuse or turn into `{}` or `null`. `standIn` gives the value for
 * a part whose content cannot be read. It throws for a value that contains itself.
 */
export function writeJson(value: unknown, standIn: (part: object) => unknown): string | undefined {
  return JSON.stringify(value, (_key, part: unknown) => {
    // As text, since a reader that parses it would round a long number.
    if (typeof part === 'bigint') return String(part);
    if (typeof part === 'number' && !Number.isFinite(part)) return String(part);
    if (typeof part !== 'object' || part === null || Array.isArray(part)) return part;
    return isPlainObject(part) ? part : (contentOf(part) ?? standIn(part));
  });
}

/** Undefined for an object that keeps its content to itself. */
function contentOf(instance: object): unknown {
  if (types.isMap(instance)) {
    const hasTextKeys = [...instance.keys()].every((key) => typeof key === 'string');
    return hasTextKeys ? Object.fromEntries(instance as Map<string, unknown>) : [...instance];
  }
  if (types.isNativeError(instance)) return { name: instance.name, message: instance.message };
  if (types.isRegExp(instance)) return String(instance);
  if (types.isBoxedPrimitive(instance)) return instance;
  if (isStream(instance) || types.isPromise(instance) || instance instanceof Blob) return undefined;
  // A collection such as a Set or Headers. An iterator has no `entries`, and may never end.
  if (hasMethod(instance, 'entries') && hasMethod(instance, Symbol.iterator))
    return [...(instance as Iterable<unknown>)];
  return Object.keys(instance).length > 0 ? instance : undefined;
}
