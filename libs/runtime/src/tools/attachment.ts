import { MIMEType, types } from 'node:util';
import { isUsableName, LIMITS, NAME_RULE } from '@threadlog/events';
import type { FileKind } from '@threadlog/events';
import type { Attachment } from '@threadlog/sdk';

export interface CheckedAttachment extends FileKind {
  filename: string;
  bytes: number;
  read(): Promise<Buffer>;
}

const LONGEST_TYPE = 255;

/** It throws for what `ctx.attach` cannot take. */
export function checkedAttachment(given: Attachment | Blob): CheckedAttachment {
  const { filename, mediaType, data } = given instanceof Blob ? asAttachment(given) : { ...given };
  if (typeof filename !== 'string' || !isUsableName(filename))
    throw new TypeError(`ctx.attach needs a filename of ${NAME_RULE}.`);
  const { essence, params } = typeOf(
    mediaType || (data instanceof Blob && data.type) || 'application/octet-stream',
  );
  const charset = typeof data === 'string' ? 'utf-8' : params.get('charset')?.match(/^[\w-]+$/)?.[0];
  // A Blob has its own copy, so a buffer that the tool goes on to change is stored as it was given.
  const blob = data instanceof Blob ? data : new Blob([checkedData(data)]);
  const read = async () => Buffer.from(await blob.arrayBuffer());
  return { filename, media_type: essence, charset, bytes: blob.size, read };
}

const asAttachment = (data: Blob): Attachment => ({
  filename: data instanceof File ? data.name : 'download',
  data,
});

function checkedData(data: unknown) {
  if (typeof data === 'string' || types.isUint8Array(data) || types.isArrayBuffer(data))
    return data as string | ArrayBuffer;
  throw new TypeError(
    'ctx.attach takes data as a string, a Uint8Array, an ArrayBuffer or a Blob. A step gives bytes back as JSON, so attach them within the step.',
  );
}

function typeOf(mediaType: string): MIMEType {
  try {
    if (mediaType.length <= LONGEST_TYPE) return new MIMEType(mediaType);
  } catch {
    // Its own message does not say what was being done.
  }
  throw new TypeError('ctx.attach takes a mediaType such as text/csv.');
}

/** Why a call that has these files cannot have this one too. */
export function excessOf(earlier: readonly number[], bytes: number): string | undefined {
  if (earlier.length >= LIMITS.files) return `A call may attach at most ${LIMITS.files} files.`;
  const total = earlier.reduce((sum, size) => sum + size, bytes);
  return total > LIMITS.fileBytes
    ? `A call's files may have at most 10 MiB together, and would have ${total} bytes.`
    : undefined;
}
