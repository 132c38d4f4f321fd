import { isTooDeep, LIMITS } from './limits';

export type ParsedArguments = { value: unknown } | { problem: string };

/** Reads a call's argument text. Providers send an empty text for a call without arguments. */
export function parseArguments(text: string): ParsedArguments {
  if (Buffer.byteLength(text) > LIMITS.argumentsBytes) {
    return { problem: `The arguments are over the limit of ${LIMITS.argumentsBytes} bytes.` };
  }
  if (text.trim() === '') return { value: {} };
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch {
    return { problem: 'The arguments are not valid JSON; they may have been cut off.' };
  }
  return isTooDeep(value)
    ? { problem: `The arguments nest deeper than ${LIMITS.jsonDepth} levels.` }
    : { value };
}
