import { z } from 'zod';
import { problemWithPath } from '@threadlog-apps/engine/load-agents';
import { messageOf } from '@threadlog/log';
import { loadModule } from '@threadlog/service/load-module';
import type { Judge } from '@threadlog/testing/replay';

const judge = z.custom<Judge>(
  (value) => typeof value === 'function',
  'expected a function of {input, before, after, feedback, ctx}',
);

export async function loadJudge(file: string): Promise<Judge> {
  const problem = problemWithPath(file, '--judge');
  if (problem) throw new Error(problem);
  try {
    return (await loadModule(file, judge)).checked;
  } catch (cause) {
    throw new Error(`Correct the judge module ${file}: ${messageOf(cause)}`, { cause });
  }
}
