import { isObject, parseOutput } from '@threadlog/turn';
import type { ExecutionRow } from '../entities';
import { searchTexts } from './search-texts';
import type { RowChange } from './view';

/** What was asked and answered, without the keys and the punctuation of JSON. */
export function textOfAnswer({ input_params, output_result, public_error }: ExecutionRow): string {
  const output = output_result ?? public_error ?? '';
  const answer = /^[[{]/.test(output) ? (parseOutput(output) ?? output) : output;
  return [...valuesIn(input_params), ...valuesIn(answer)].join(' · ');
}

/** One row, which goes when the call is removed. */
export function searchedAnswer(execution: ExecutionRow): RowChange[] {
  const [row] = searchTexts(execution, execution.id, textOfAnswer(execution));
  return row ? [{ table: 'search_texts', row }] : [];
}

function valuesIn(json: unknown): string[] {
  if (Array.isArray(json) || isObject(json)) return Object.values(json).flatMap(valuesIn);
  return typeof json === 'string' || typeof json === 'number' ? [String(json)] : [];
}
