import { resolve } from 'node:path';
import { createJiti } from 'jiti';
import type { z } from 'zod';
import { describeIssues } from '@threadlog/events';

/** The default export of a module in JavaScript or TypeScript. */
export function importDefault(file: string): Promise<unknown> {
  return createJiti(__filename, { fsCache: false }).import(resolve(file), { default: true });
}

/** That export, as it is and as `schema` reads it. */
export async function loadModule<Checked>(file: string, schema: z.ZodType<Checked>) {
  const exported = await importDefault(file);
  const { data, error } = schema.safeParse(exported);
  if (error) throw new Error(describeIssues(error.issues, 'its default export'));
  return { exported, checked: data };
}
