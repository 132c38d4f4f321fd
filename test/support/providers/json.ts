export const isObject = (value) => typeof value === 'object' && value !== null && !Array.isArray(value);

export function parseOrUndefined(text) {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

/** A value and everything inside it. */
export function* valuesIn(value) {
  yield value;
  if (typeof value !== 'object' || value === null) return;
  for (const inner of Object.values(value)) yield* valuesIn(inner);
}

/** A JSON Schema and each schema inside it, with the keys that lead there. */
export function* schemasIn(schema, path = []) {
  yield { schema, path };
  if (!isObject(schema)) return;
  for (const keyword of ['properties', '$defs', 'definitions', 'anyOf', 'oneOf', 'allOf']) {
    for (const [key, inner] of Object.entries(schema[keyword] ?? {})) {
      yield* schemasIn(inner, [...path, keyword, key]);
    }
  }
  for (const keyword of ['items', 'additionalProperties']) {
    if (isObject(schema[keyword])) yield* schemasIn(schema[keyword], [...path, keyword]);
  }
}
