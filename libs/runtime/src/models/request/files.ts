import type { LanguageModelV3FilePart, LanguageModelV3TextPart } from '@ai-sdk/provider';
import type { StoredFile } from '@threadlog/events';
import { currentTurn, describeFile, filesOf, isMedia, withFilesLeftOut } from '../../core/messages';
import type { Message } from '../../core/messages';
import { takesFile } from '../../core/rules';
import type { ModelRequest } from '../model';
import { isCompatible } from './dialect';
import type { Dialect } from './dialect';

const IMAGES = ['image/jpeg', 'image/png', 'image/gif', 'image/webp'];
const IMAGES_AND_PDF = [...IMAGES, 'application/pdf'];

/** What each API has a form for. One of its models may still take less, and says so in a refusal. */
const MEDIA_TYPES: Record<string, string[] | undefined> = {
  google: [
    'image/jpeg',
    'image/png',
    'image/webp',
    'image/heic',
    'image/heif',
    'application/pdf',
    'audio/*',
    'video/*',
  ],
  'openai-compatible': [...IMAGES_AND_PDF, 'audio/wav', 'audio/mpeg', 'audio/mp3'],
};

export const mediaTypesOf = (provider: string) => MEDIA_TYPES[provider] ?? IMAGES_AND_PDF;

export const isImage = ({ media_type }: StoredFile) => media_type.startsWith('image/');

/**
 * Whether a tool's file goes inside its result, or else in a message after it. Chat Completions has only text in a
 * result, the other APIs have images and PDFs too, and nothing is assumed of a model object's package.
 */
export function fitsInResult(file: StoredFile, dialect: Dialect): boolean {
  if (isCompatible(dialect) || dialect.isModelObject) return false;
  return isImage(file) || file.media_type === 'application/pdf';
}

/** In one request. As base64 that is just under 20 MB, the least that these APIs allow. */
export const MOST_SENT = { files: 20, bytes: 13 * 1024 * 1024 };

export type FileContents = ReadonlyMap<StoredFile, Buffer>;

/** The media of the message that is being answered. Without them an answer would be a guess. */
export const ownMedia = (messages: readonly Message[]) =>
  currentTurn(messages)
    .filter(({ role }) => role === 'user')
    .flatMap(filesOf)
    .filter(isMedia);

/** The messages with only the files that go to this model, and the bytes of those. */
export async function withContents({ messages: all, readFile }: ModelRequest, dialect: Dialect) {
  if (all.every((message) => filesOf(message).length === 0)) return { messages: all };
  const own = ownMedia(all);
  const isTaken = (file: StoredFile) =>
    takesFile(dialect.mediaTypes, file) &&
    (!dialect.withOwnMediaOnly || !isMedia(file) || own.includes(file));
  const taken = withFilesLeftOut(all, 'this model does not take it', (file) => !isTaken(file));
  const files = taken.flatMap(filesOf);
  const contents = new Map<StoredFile, Buffer>();
  const room = { ...MOST_SENT };
  for (const file of new Set([...own.filter(isTaken), ...files.toReversed()])) {
    if (isMedia(file)) {
      room.files--;
      room.bytes -= file.ref.bytes;
      if (room.files < 0 || room.bytes < 0) continue;
    }
    const bytes = await readFile(file);
    if (bytes) contents.set(file, bytes);
  }
  return {
    messages: withFilesLeftOut(taken, 'it can no longer be sent', (file) => !contents.has(file)),
    contents,
  };
}

export function toFilePart(
  file: StoredFile,
  bytes: Buffer,
  dialect: Dialect,
): LanguageModelV3TextPart | LanguageModelV3FilePart {
  if (file.charset !== undefined) {
    const text = new TextDecoder(file.charset).decode(bytes);
    return { type: 'text', text: `[The file ${describeFile(file)}]\n${text}\n[End of the file]` };
  }
  // Specification v4 tags a file's data with its kind.
  const data = dialect.isV4 ? ({ type: 'data', data: bytes } as unknown as Buffer) : bytes;
  return { type: 'file', mediaType: file.media_type, filename: file.filename?.toWellFormed(), data };
}

const NAMES_MEDIA =
  /image|vision|multi-?modal|media[ _]?type|mime|\bpdf\b|document|audio|video|\bfiles?\b|file_data|content.{0,40}(must be|should be|expected).{0,20}string/i;
const CANNOT = /not support|unsupported|missing data|unable to|failed to (process|decode|load)/i;

/** Some local servers give such a refusal the status 500, which otherwise means that another try may do better. */
export function refusesMedia({ kind, message }: { kind: string; message: string }): boolean {
  return (
    NAMES_MEDIA.test(message) &&
    (kind === 'refused' || (['passing', 'exhausted'].includes(kind) && CANNOT.test(message)))
  );
}
