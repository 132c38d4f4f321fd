import { isObject, parseJson, type JsonObject } from './json';
import type { V1Image, V1Turn } from './types';

const MAX_ENCODING_LAYERS = 3;
const MAX_IMAGE_BYTES = 512 * 1024;
const MAX_RESPONSE_IMAGE_BYTES = 1024 * 1024;

export function imageMarker(result: unknown): JsonObject | undefined {
  let value = result;
  for (let layer = 0; layer < MAX_ENCODING_LAYERS && typeof value === 'string'; layer++) {
    // Most results are prose, and a parse that throws is slow.
    value = /^\s*["{]/.test(value) ? parseJson(value) : undefined;
  }
  return isObject(value) && value.type === 'image_generated' ? value : undefined;
}

export function generatedImage(entry: unknown, eventId: string): V1Image | undefined {
  const marker = isObject(entry) ? imageMarker(entry.result) : undefined;
  if (!marker) return undefined;
  const { data, path } = marker;
  return {
    event_id: eventId,
    ...(typeof data === 'string' && data !== '' && { data_url: data }),
    ...(typeof path === 'string' && { path }),
  };
}

/** Spends one response's budget on the newest images; the others keep their id and path. */
export function dropOversizedImageData(turns: readonly V1Turn[]): void {
  let remaining = MAX_RESPONSE_IMAGE_BYTES;
  for (const image of turns.flatMap((turn) => turn.generated_images ?? []).reverse()) {
    const bytes = Buffer.byteLength(image.data_url ?? '');
    if (bytes > Math.min(MAX_IMAGE_BYTES, remaining)) delete image.data_url;
    else remaining -= bytes;
  }
}
