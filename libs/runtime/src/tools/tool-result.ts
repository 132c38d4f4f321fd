import { setImmediate } from 'node:timers/promises';
import { types } from 'node:util';
import type { Observable } from 'rxjs';
import { messageOf } from '@threadlog/log';
import type { Redact } from '@threadlog/redaction';
import type { ToolContext } from '@threadlog/sdk';
import { parseJson } from '@threadlog/turn';
import { hasMethod, isStream, kindOf, writeJson } from './write-json';

/** A failure would invite the model to run the tool again, so a value that cannot be kept is still a result. */
export const valueIsMissing = (why: string) =>
  `[The tool ran, but its value is missing: ${why}. Do not run it again for that.]`;

/** A generator does nothing until it is asked for its values. Its result is the last one, yielded or returned. */
export async function lastValueOf(
  returned: unknown,
  signal: AbortSignal,
  onValue: (value: unknown) => void,
): Promise<unknown> {
  let last: unknown;
  const take = (value: unknown) => {
    last = value;
    onValue(value);
  };
  if (isObservable(returned)) return returned.forEach(take).then(() => last);
  const values = iteratorOf(returned);
  if (!values) return returned;
  for (;;) {
    const next = await values.next();
    if (next.done) return next.value === undefined ? last : next.value;
    take(next.value);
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

const markOfPart = (part: object) => `[${kindOf(part)}: JSON cannot hold this part of the tool's value]`;

/** It throws for a value that contains itself. */
export function redactedJson(value: unknown, redact: Redact): string | undefined {
  const json = writeJson(value, markOfPart);
  if (json === undefined) return undefined;
  // As a whole, since a key such as "password" marks a secret. A config's own pattern may match across the syntax.
  const redacted = redact(json);
  if (redacted === json || parseJson(redacted) !== undefined) return redacted;
  return JSON.stringify(JSON.parse(json), (_key, part: unknown) => {
    if (typeof part !== 'string' && typeof part !== 'number') return part;
    const kept = redact(String(part));
    return kept === String(part) ? part : kept;
  });
}

/** As `resultText`, but each `File` in the value becomes a download. */
export async function resultWithFiles(value: unknown, context: Pick<ToolContext, 'attach'>): Promise<string> {
  const files = new Set<File>();
  const text = resultText(value, (file) => {
    files.add(file);
    return { filename: file.name, mediaType: file.type || undefined, bytes: file.size };
  });
  try {
    for (const file of files) await context.attach(file);
    return text;
  } catch (error) {
    return `${text}\n${valueIsMissing(`a file was not kept (${messageOf(error)})`)}`;
  }
}

/** A string is the result as it is, and anything else is JSON. It never throws. */
export function resultText(value: unknown, describeFile?: (file: File) => unknown): string {
  if (typeof value === 'string') return value;
  if (typeof value === 'bigint') return String(value);
  const unreadable = (part: unknown) => valueIsMissing(`JSON cannot hold the ${kindOf(part)} that it gave`);
  try {
    let ofWhole: string | undefined;
    const json = writeJson(value ?? null, (part) => {
      if (describeFile && part instanceof File) return describeFile(part);
      if (part === value) ofWhole = unreadable(part);
      return markOfPart(part);
    });
    return ofWhole ?? json ?? unreadable(value);
  } catch (error) {
    return valueIsMissing(`it cannot be written as JSON (${messageOf(error).split('\n', 1).join()})`);
  }
}
