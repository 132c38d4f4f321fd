import { resolve } from 'node:path';
import { createJiti } from 'jiti';
import type { z } from 'zod';

/** The default export of a module in JavaScript or TypeScript, as it is and as `schema` reads it. */
export async function loadModule<Checked>(file: string, schema: z.ZodType<Checked>) {
  const exported = await createJiti(__filename, { fsCache: false }).import(resolve(file), { default: true });
  const { data, error } = schema.safeParse(exported);
  if (error) throw new Error(error.issues.map(describeIssue).join('; '));
  return { exported, checked: data };
}

function describeIssue(issue: z.core.$ZodIssue): string {
  const { message } = (issue.code === 'invalid_key' && issue.issues[0]) || issue;
  return `${issue.path.join('.') || 'its default export'}: ${message}`;
}
