// A schema that comes with a message is anyone's. A pattern in it, or references that branch, could stall the engine.
import { createContext, Script } from 'node:vm';
import { LRUCache } from 'lru-cache';
import { messageOf } from '@threadlog/log';
import { checkWith } from './argument-schema';
import type { ArgumentSchema } from './argument-schema';
import { compileAlone } from './compile-schema';

/** Both are of real time, and far above what a schema of the allowed size takes. */
const MOST_MS = { compiling: 500, checking: 250 };

const compiled = new LRUCache<string, ArgumentSchema>({ max: 200 });
const runWork = new Script('work()');
let sandbox: { work?: () => unknown } | undefined;

/** A timeout is the only way to interrupt synchronous code, regular expressions included. */
function within<T>(timeout: number, work: () => T): T {
  sandbox ??= createContext({});
  sandbox.work = work;
  try {
    return runWork.runInContext(sandbox, { timeout }) as T;
  } finally {
    sandbox.work = undefined;
  }
}

/** It throws if the schema is not valid. */
export function sendersSchema(inputSchema: Record<string, unknown>): ArgumentSchema {
  const key = JSON.stringify(inputSchema);
  const known = compiled.get(key);
  if (known) return known;
  const validate = compileAlone(inputSchema, (compile) => within(MOST_MS.compiling, compile));
  const check = checkWith(validate, 'answer');
  const schema: ArgumentSchema = {
    inputSchema,
    async check(value) {
      try {
        return await within(MOST_MS.checking, () => check(value));
      } catch (error) {
        return { problem: `The answer could not be checked against the output schema: ${messageOf(error)}.` };
      }
    },
  };
  compiled.set(key, schema);
  return schema;
}
