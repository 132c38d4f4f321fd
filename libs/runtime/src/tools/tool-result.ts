import { setImmediate } from 'node:timers/promises';
import { types } from 'node:util';
import type { Observable } from 'rxjs';
import { messageOf } from '@threadlog/log';
import { hasMethod, isStream, kindOf, writeJson } from './write-json';

/** A failure would invite the model to run the tool again, so a value that cannot be kept is still a result. */
export const valueIsMissing = (why: string) =>
  `[The tool ran, but its value is missing: ${why}. Do not run it again for that.]`;

/** A generator does nothing until it is asked for its values. Its result is the last one, yielded or returned. */
export async function lastValueOf(returned: unknown, signal: AbortSignal): Promise<unknown> {
  let last: unknown;
  if (isObservable(returned)) return returned.forEach((value) => (last = value)).then(() => last);
  const values = iteratorOf(returned);
  if (!values) return returned;
  for (;;) {
    const next = await values.next();
    if (next.done) return next.value === undefined ? last : next.value;
    last = next.value;
    // A generator that never waits would keep its own timeout from firing.
    await setImmediate();
    if (signal.aborted) await values.return?.(undefined);
    signal.throwIfAborted();
  }
}

/** As Nest's HTTP client gives. It too does nothing until someone listens. */
const isObservable = (value: unknown): value is Observable<unknown> =>
  typeof value === 'object' && value !== null && hasMethod(value, 'subscribe') && hasMethod(value, 'forEach');

function iteratorOf(
  value: unknown,
): AsyncIterator<unknown, unknown> | Iterator<unknown, unknown> | undefined {
  if (types.isGeneratorObject(value)) return value;
  // A stream's last chunk is only a piece of its content.
  if (typeof value !== 'object' || value === null || isStream(value)) return undefined;
  if (!hasMethod(value, Symbol.asyncIterator)) return undefined;
  return (value as AsyncIterable<unknown>)[Symbol.asyncIterator]();
}

/** A string is the result as it is, and anything else is JSON. It never throws. */
export function resultText(value: unknown): string {
  if (typeof value === 'string') return value;
  if (typeof value === 'bigint') return String(value);
  const unreadable = (part: unknown) => valueIsMissing(`JSON cannot hold the ${kindOf(part)} that it gave`);
  try {
    let ofWhole: string | undefined;
    const json = writeJson(value ?? null, (part) => {
      if (part === value) ofWhole = unreadable(part);
      return `[${kindOf(part)}: JSON cannot hold this part of the tool's value]`;
    });
    return ofWhole ?? json ?? unreadable(value);
  } catch (error) {
    return valueIsMissing(`it cannot be written as JSON (${messageOf(error).split('\n', 1).join()})`);
  }
}
