import { inspect } from 'node:util';

/** What was thrown, as text. It never throws itself, whatever it is given. */
export function messageOf(error: unknown): string {
  try {
    if (error instanceof AggregateError && !error.message) return messageOf(error.errors[0]);
    const told: unknown = error instanceof Error ? error.message || error.name : error;
    return typeof told === 'string' ? told : inspect(told, { breakLength: Infinity });
  } catch {
    return 'an error that cannot be read';
  }
}

/** An error's class and where it was made. For one from users' code, whose message may hold any content. */
export function traceOf(error: unknown): string {
  try {
    if (!(error instanceof Error)) return `a value of type ${typeof error}`;
    const { stack = '', message } = error;
    // A message can have lines that look like frames. If it was changed later, nothing says where the frames begin.
    const start = stack.indexOf(`${message}\n    at `);
    const frames = start < 0 ? [] : stack.slice(start + message.length).split('\n');
    const frame = frames.find((line) => /^ {4}at .*:\d+:\d+\)?$/.test(line) && !line.includes('node:'));
    const place = frame && /[^ (]+:\d+:\d+/.exec(frame.slice(frame.lastIndexOf('(') + 1))?.[0];
    return place ? `${error.constructor.name} at ${place}` : error.constructor.name;
  } catch {
    return 'an error that cannot be read';
  }
}

/** For the log. Threadlog's and the servers' messages hold no content, but the language's own quote values. */
export function logText(error: unknown): string {
  const mayQuote = [TypeError, SyntaxError, RangeError].some((kind) => error instanceof kind);
  return error instanceof Error && !mayQuote ? messageOf(error) : traceOf(error);
}
