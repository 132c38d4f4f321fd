// A schema that comes with a message is anyone's. A pattern in it, or references that branch, could stall the engine.
import { createContext, Script } from 'node:vm';
import type { JSONSchema7 } from '@ai-sdk/provider';
import type { ValidateFunction } from 'ajv';
import { attempt } from 'es-toolkit/util';
import { LRUCache } from 'lru-cache';
import { messageOf } from '@threadlog/log';
import { checkWith } from './argument-schema';
import type { ArgumentSchema } from './argument-schema';
import { compileAlone } from './compile-schema';

/** Both are of real time, and far above what a schema of the allowed size takes. */
const MOST_MS = { compiling: 500, checking: 200 };
/** A person whose schema took too long is not let to try again at once. */
const BAR_MS = 60_000;
const TOO_SLOW =
  'it, or another of the last minute, took too long to check. Simplify its patterns and references';

const runWork = new Script('work()');

export class SendersSchemas {
  private readonly compiled = new LRUCache<string, ValidateFunction>({ max: 200 });
  private readonly barred = new LRUCache<string, true>({ max: 10_000, ttl: BAR_MS });
  private sandbox?: { work?: () => unknown };

  /** Undefined if it can be used. */
  problemWith(inputSchema: JSONSchema7, person: string): string | undefined {
    const [error] = attempt(() => this.compile(inputSchema, person));
    return error ? messageOf(error) : undefined;
  }

  schemaOf(inputSchema: JSONSchema7, person: string): ArgumentSchema {
    const check: ArgumentSchema['check'] = async (value) => {
      try {
        const checkAnswer = checkWith(this.compile(inputSchema, person), 'answer');
        return await this.within(MOST_MS.checking, person, () => checkAnswer(value));
      } catch (error) {
        return { problem: `The answer could not be checked against the output schema: ${messageOf(error)}.` };
      }
    };
    return { inputSchema, check };
  }

  private compile(inputSchema: JSONSchema7, person: string): ValidateFunction {
    if (this.barred.has(person)) throw new Error(TOO_SLOW);
    const key = JSON.stringify(inputSchema);
    const validate =
      this.compiled.get(key) ??
      compileAlone(inputSchema, (compile) => this.within(MOST_MS.compiling, person, compile));
    this.compiled.set(key, validate);
    return validate;
  }

  /** A script's timeout is the only way to interrupt synchronous code, regular expressions included. */
  private within<T>(timeout: number, person: string, work: () => T): T {
    this.sandbox ??= createContext({});
    this.sandbox.work = work;
    try {
      return runWork.runInContext(this.sandbox, { timeout }) as T;
    } catch (error) {
      if ((error as { code?: unknown }).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
      this.barred.set(person, true);
      throw new Error(TOO_SLOW, { cause: error });
    } finally {
      this.sandbox.work = undefined;
    }
  }
}
