import { compareNumber, isInteger, splitNumber } from 'lossless-json';

/** A JavaScript number keeps any decimal that has no more digits than this. */
const DIGITS_ALWAYS_KEPT = 15;
const SHOWN_CHARACTERS = 64;

/**
 * The first number in a valid JSON text that may not reach a tool as it was meant, shortened for a message.
 * `wasParsed` says that the text was written anew from parsed values, so that any long integer may be rounded.
 */
export function firstInexactNumber(json: string, wasParsed = false): string | undefined {
  // Without its escapes, a string runs from one quote to the next.
  for (const [token] of json.replace(/\\./g, '').matchAll(/"[^"]*"|-?\d[\d.eE+-]*/g)) {
    if (token.startsWith('"') || isExact(token, wasParsed)) continue;
    return token.length > SHOWN_CHARACTERS ? `${token.slice(0, SHOWN_CHARACTERS)}…` : token;
  }
  return undefined;
}

/** A model may also copy a number that it was shown rounded, so what rounding leaves behind counts too. */
function isExact(written: string, wasParsed: boolean): boolean {
  const value = Number(written);
  if (isInteger(written) && Number.isSafeInteger(value)) return true;
  if (!Number.isFinite(value) || compareNumber(written, String(value)) !== 0) return false;
  if (!Number.isInteger(value) || Number.isSafeInteger(value)) return true;
  const isRound = splitNumber(written).digits.length <= DIGITS_ALWAYS_KEPT;
  // JavaScript writes an integer of 22 digits or more like 1.2345678901234568e+21.
  if (!isInteger(written)) return isRound || written !== String(value);
  return !wasParsed && (isRound || BigInt(written) === BigInt(value));
}
