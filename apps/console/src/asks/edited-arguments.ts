import { isEqual } from 'es-toolkit/predicate';
import { firstInexactNumber, isObject, parseJson } from '@threadlog/turn';

/** Empty if what was typed means the same as what was asked for. */
export function readEdit(typed: string | undefined, asked: string): { edited?: object; problem?: string } {
  if (typed === undefined) return {};
  const value = parseJson(typed);
  if (!isObject(value)) return { problem: 'The arguments must be a JSON object.' };
  const number = firstInexactNumber(typed);
  if (number !== undefined)
    return { problem: `The number ${number} would be rounded on its way. Put it in quotes.` };
  return isEqual(value, parseJson(asked)) ? {} : { edited: value };
}
