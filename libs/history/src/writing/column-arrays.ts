// A column's values travel as one array, so that one statement writes any number of rows.
import { storableJson, storableText } from '../rows/storable';

/** SQL that gives a row for each value of a parameter that `columnArray` made. */
export const unnested = (type: string, parameter: number) => `unnest($${parameter}::text[])::${type}`;

/** `type` is the column's, in SQL. Each value goes as text, which PostgreSQL then reads and checks as usual. */
export function columnArray(type: string, values: readonly unknown[]): (string | null)[] {
  return values.map((value) =>
    value === null || value === undefined ? null : storableText(textOf(type, value)),
  );
}

function textOf(type: string, value: unknown): string {
  if (type === 'jsonb') return storableJson(value);
  if (!Array.isArray(value)) return String(value);
  return `{${value.map((text: string) => `"${text.replace(/["\\]/g, '\\$&')}"`).join()}}`;
}
