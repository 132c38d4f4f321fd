import type { z } from 'zod';
import { describeIssues } from '@threadlog/events';

export function checkOptions(schema: z.ZodType, given: unknown, whose: string): void {
  const { error } = schema.safeParse(given);
  if (error)
    throw new TypeError(`Correct the options of ${whose}: ${describeIssues(error.issues, 'the whole')}.`);
}
