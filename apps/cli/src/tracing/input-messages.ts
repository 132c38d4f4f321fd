// A model's context in the GenAI conventions' JSON form, cut to fit a span.
import { firstBytes } from '@threadlog/events';
import type { StoredFile } from '@threadlog/events';
import type { Message } from '@threadlog/runtime';
import { callPart, textParts } from './content';

/** JSON may take six bytes for one of a text's, and the newest text must always fit. */
const TEXTS_IN_ROOM = 8;

const bytesOf = (value: unknown) => Buffer.byteLength(JSON.stringify(value)) + ','.length;

/** The newest parts that fit in `room` bytes, in their order. */
export function newestWithin(messages: readonly Message[], room: number): { json: string; isCut: boolean } {
  const textBytes = Math.floor(room / TEXTS_IN_ROOM);
  const kept: { role: string; parts: object[] }[] = [];
  let left = room - '[]'.length;
  for (const message of messages.toReversed()) {
    const shown = { role: message.role, parts: [] as object[] };
    left -= bytesOf(shown);
    for (const part of partsOf(message, textBytes).reverse()) {
      left -= bytesOf(part);
      if (left < 0 && kept.length > 0) return { json: JSON.stringify(kept), isCut: true };
      if (shown.parts.length === 0) kept.unshift(shown);
      shown.parts.unshift(part);
    }
  }
  return { json: JSON.stringify(kept), isCut: false };
}

function partsOf(message: Message, textBytes: number): object[] {
  switch (message.role) {
    case 'user':
      return [...(message.files ?? []).map(filePart), ...textParts(message.text, textBytes)];
    case 'assistant':
      return [
        ...textParts(message.text, textBytes),
        ...message.calls.map((call) => callPart(call, textBytes)),
      ];
    case 'tool':
      return message.results.map(({ callId, text }) => ({
        type: 'tool_call_response',
        id: callId,
        response: firstBytes(text, textBytes),
      }));
  }
}

const filePart = ({ id, media_type }: StoredFile) => ({
  type: 'file',
  modality: media_type.split('/')[0],
  mime_type: media_type,
  file_id: id,
});
