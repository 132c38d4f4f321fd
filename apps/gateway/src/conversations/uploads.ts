import { getBOMEncoding } from '@exodus/bytes/encoding-lite.js';
import { BadRequestException, PayloadTooLargeException } from '@nestjs/common';
import { fileTypeFromBuffer } from 'file-type';
import { MIMEType } from 'node:util';
import type { Shape } from '@threadlog/api';
import { LIMITS } from '@threadlog/events';
import type { FileKind } from '@threadlog/events';

/** A file as a request has it. `field` says where, for an error's message about a file with no name. */
export interface Upload {
  field: string;
  mediaType: string;
  filename?: string | null;
  /** A string is base64, or a data URL in base64. */
  data: string | Buffer;
}

export type CheckedUpload = FileKind & { bytes: Buffer };

const LONGEST_NAME = 255;
const TEXT_TYPE =
  /^text\/|^application\/(x-)?(json|ndjson|jsonl|xml|yaml|toml|sql|sh|javascript|typescript|csv)$|\+(json|xml|yaml)$/;
/** Browsers give these for a type that they do not know, for a CSV file on Windows, and for TypeScript. */
const VAGUE_TYPES = ['application/octet-stream', 'application/vnd.ms-excel', 'video/mp2t'];

export function uploadsIn({ images = [], attachments = [] }: Shape<'MessageDto'>): Upload[] {
  return [
    ...images.map(({ media_type, data }, index) => ({
      field: `images[${index}]`,
      mediaType: media_type,
      data,
    })),
    ...attachments.map(({ mime_type, filename, data_base64: data }, index) => ({
      field: `attachments[${index}]`,
      mediaType: mime_type,
      filename,
      data,
    })),
  ];
}

/** A person knows a file by its name. */
function labelOf({ field, filename }: Upload): string {
  return filename && filename.length <= LONGEST_NAME ? `The file ${JSON.stringify(filename)}` : field;
}

export async function checkUploads(uploads: readonly Upload[]): Promise<CheckedUpload[]> {
  if (uploads.length > LIMITS.files)
    throw new BadRequestException(`A message may have at most ${LIMITS.files} files.`);
  const checked: CheckedUpload[] = [];
  let total = 0;
  for (const given of uploads) {
    const upload = { ...given, field: labelOf(given) };
    const { field, filename } = upload;
    const bytes = bytesOf(upload);
    total += bytes.length;
    if (total > LIMITS.fileBytes)
      throw new PayloadTooLargeException(
        `The files of a message are over the limit of 10 MiB (${LIMITS.fileBytes} bytes) together.`,
      );
    if (bytes.length === 0) throw new BadRequestException(`${field} is empty.`);
    if (filename && filename.length > LONGEST_NAME)
      throw new BadRequestException(`${field} has a name of over ${LONGEST_NAME} characters.`);
    const type = await typeOf(upload, bytes);
    if (type.charset && bytes.length > LIMITS.messageBytes)
      throw new PayloadTooLargeException(
        `${field} is over the limit of 1 MiB (${LIMITS.messageBytes} bytes) for a text file.`,
      );
    checked.push({ ...type, filename: filename || undefined, bytes });
  }
  return checked;
}

/** Buffer skips whatever is not base64, so a damaged file would pass for a whole one. */
function bytesOf({ field, data }: Upload): Buffer {
  if (typeof data !== 'string') return data;
  const base64 = data
    .replace(/^data:[^,]*;base64,/i, '')
    .replace(/\s/g, '')
    .replace(/={1,2}$/, '');
  if (/[^\w+/-]/.test(base64) || base64.length % 4 === 1)
    throw new BadRequestException(`${field} is not in base64.`);
  return Buffer.from(base64, 'base64');
}

async function typeOf(
  { field, mediaType }: Upload,
  bytes: Buffer,
): Promise<Pick<FileKind, 'media_type' | 'charset'>> {
  const { essence, params } = parseType(field, mediaType);
  const isVague = VAGUE_TYPES.includes(essence);
  const marked = getBOMEncoding(bytes);
  if (!TEXT_TYPE.test(essence)) {
    // A picture's type comes from its name, which is often wrong, and providers refuse a mismatch.
    const isSniffed = (isVague && !marked) || essence.startsWith('image/');
    const found = isSniffed ? await fileTypeFromBuffer(bytes) : undefined;
    const isBinary = !isVague || (!marked && bytes.includes(0)) || (found && !TEXT_TYPE.test(found.mime));
    if (isBinary) return { media_type: found?.mime ?? essence };
  }
  const label = marked ?? params.get('charset') ?? 'utf-8';
  try {
    const decoder = new TextDecoder(label, { fatal: true });
    decoder.decode(bytes);
    return { media_type: isVague ? 'text/plain' : essence, charset: decoder.encoding };
  } catch {
    throw new BadRequestException(
      `${field} is not text in ${label}. Save it as UTF-8, or name its encoding, as in "text/csv; charset=windows-1252".`,
    );
  }
}

function parseType(field: string, mediaType: string): MIMEType {
  try {
    if (mediaType.length <= LONGEST_NAME) return new MIMEType(mediaType || 'application/octet-stream');
  } catch {
    // Its own message would quote the input.
  }
  throw new BadRequestException(`${field} must have a media type such as image/png.`);
}
