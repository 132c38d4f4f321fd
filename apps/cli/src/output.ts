import { once } from 'node:events';

// A reader such as `head` may go away first.
process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 1));

/** Control characters other than tab and newline, halves of surrogate pairs, and the marks that reorder text. */
const UNPRINTABLE = /(?![\t\n])[\p{Cc}\p{Cs}\u202a-\u202e\u2066-\u2069]/gu;

/** Text that cannot act on a terminal. The escapes are JSON's, so JSON stays the same JSON. */
export function printable(text: string): string {
  return text.replace(
    UNPRINTABLE,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

export async function print(text: string): Promise<void> {
  if (!process.stdout.write(`${printable(text)}\n`)) await once(process.stdout, 'drain');
}

/** For progress and errors. */
export function say(text: string): void {
  // A progress bar may be on this line. It draws itself again below.
  const clearLine = process.stderr.isTTY ? '\r\u001b[K' : '';
  process.stderr.write(`${clearLine}${printable(text)}\n`);
}

/** Set by `--json`. */
export const format = { isJson: false };

export function printResult<Result>(result: Result, asText: (result: Result) => string): Promise<void> {
  return print(format.isJson ? JSON.stringify(result) : asText(result));
}

export async function flushOutput(): Promise<void> {
  for (const stream of [process.stdout, process.stderr])
    await new Promise((resolve) => stream.write('', resolve));
}
