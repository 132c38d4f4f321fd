import { compareNumber, isInteger, splitNumber } from 'lossless-json';

/** A JavaScript number keeps any decimal that has no more digits than this. */
const DIGITS_ALWAYS_KEPT = 15;
const SHOWN_CHARACTERS = 64;

/** The first number in a valid JSON text that may not reach a tool as it was meant, shortened for a message. */
export function firstInexactNumber(json: string): string | undefined {
  // Without its escapes, a string runs from one quote to the next.
  for (const [token] of json.replace(/\\./g, '').matchAll(/"[^"]*"|-?\d[\d.eE+-]*/g)) {
    if (token.startsWith('"') || isExact(token)) continue;
    return token.length > SHOWN_CHARACTERS ? `${token.slice(0, SHOWN_CHARACTERS)}…` : token;
  }
  return undefined;
}

/** Some provider packages and clients parse the JSON before we see it, so what rounding leaves behind counts too. */
function isExact(written: string): boolean {
  const value = Number(written);
  if (isInteger(written)) return Number.isSafeInteger(value);
  if (!Number.isFinite(value) || compareNumber(written, String(value)) !== 0) return false;
  // JavaScript writes an integer of 22 digits or more like 1.2345678901234568e+21.
  const isRoundedInteger = written.includes('e+') && written === String(value);
  return !isRoundedInteger || splitNumber(written).digits.length <= DIGITS_ALWAYS_KEPT;
}
