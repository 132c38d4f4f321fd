import { imageMarker } from './images';
import { isObject, sortedJson } from './json';
import { cut } from './previews';
import type { V1Call } from './types';
import { unwrap } from './unwrap';

const SHOWN_RESULT_BYTES = 1000;

export function readCall(entry: unknown): V1Call {
  const stored = isObject(entry) ? entry : {};
  const callId = 'tool_call_id' in stored ? stored.tool_call_id : stored.call_id;
  const preview = shownResult(stored.result_preview);
  const result = shownResult(stored.result);
  return {
    name: typeof stored.name === 'string' ? stored.name : 'unknown',
    has_result: isPresent(stored.result) || isPresent(stored.result_preview),
    has_error: isPresent(stored.error),
    ...(typeof callId === 'string' && { call_id: callId }),
    ...(preview !== '' && { result_preview: preview }),
    ...(result !== '' && { result }),
    ...(typeof stored.error === 'string' && { error: unwrap(stored.error) }),
    ...(typeof stored.rationale === 'string' && { rationale: stored.rationale }),
  };
}

function isPresent(value: unknown): boolean {
  return value !== undefined && value !== null;
}

function shownResult(value: unknown): string {
  if (!isPresent(value)) return '';
  if (imageMarker(value)) return 'Generated image';
  return cut(typeof value === 'string' ? unwrap(value) : sortedJson(value), SHOWN_RESULT_BYTES);
}
