import type { ExecutionRow } from '../entities';
import { enginePreview } from '../v1';
import type { StoredCall } from '../v1';
import { storableText } from './storable';

/** The preview of a text depends on no more of it than this many characters. */
export const PREVIEW_CHARACTERS = 504;

export type CallOutcome = Pick<ExecutionRow, 'tool_name' | 'call_id' | 'output_result' | 'error_message'>;

export function storedCall({ tool_name, call_id, output_result, error_message }: CallOutcome): StoredCall {
  const preview = (text: string) => enginePreview(storableText(text.slice(0, PREVIEW_CHARACTERS)));
  const [name, tool_call_id] = [storableText(tool_name) || 'unknown', storableText(call_id)];
  return error_message === null
    ? { name, result_preview: preview(output_result ?? ''), tool_call_id }
    : { error: preview(error_message), name, tool_call_id };
}
