import type { Shape } from '@threadlog/api';
import type { GatewayClient, SendOptions } from '@threadlog/api/client';
import { newKey } from '../ui/new-key';
import { shelve, shelved } from './file-shelf';

export interface Attachment {
  id: string;
  name?: string;
  type: string;
  bytes: number;
  /** It is a file of an earlier message in the conversation, and `id` is its id there. */
  isStored?: boolean;
}

/** The gateway's limits, checked here so that nothing large is uploaded in vain. */
const MOST_FILES = 10;
const MOST_BYTES = 10 * 1024 * 1024;

/** They are too large for a tab's storage, so a reload loses those that are not being sent. */
const picked = new Map<string, File>();

export function attach(file: File): Attachment {
  const id = newKey();
  picked.set(id, file);
  return { id, name: file.name, type: file.type || 'application/octet-stream', bytes: file.size };
}

export const fromStored = ({ id, filename, media_type, bytes }: Shape<'File'>): Attachment => ({
  id,
  name: filename,
  type: media_type,
  bytes,
  isStored: true,
});

export const isLost = ({ id, isStored }: Attachment) => !isStored && !picked.has(id);

const nameOf = ({ name }: Attachment) => name ?? 'a file';

/** Keeps the files for a reload, or takes them back after one. */
async function secure({ id, isStored }: Attachment): Promise<void> {
  if (isStored) return;
  const own = picked.get(id);
  if (own) return void (await shelve(id, own));
  const kept = await shelved(id);
  if (kept) picked.set(id, kept);
}

export const secureAll = (files: Attachment[]) => Promise.all(files.map(secure));

export function problemWith(files: Attachment[]): string | undefined {
  const lost = files.find(isLost);
  if (lost) return `A reload has lost ${nameOf(lost)}. Remove it, and attach it again.`;
  const large = files.find(({ bytes }) => bytes > MOST_BYTES);
  if (large) return `A file may have at most 10 MiB, and ${nameOf(large)} has more.`;
  if (files.length > MOST_FILES) return `A message may have at most ${MOST_FILES} files.`;
  const bytes = files.reduce((sum, file) => sum + file.bytes, 0);
  return bytes > MOST_BYTES ? 'The files of one message may have at most 10 MiB together.' : undefined;
}

export async function uploads(
  client: GatewayClient,
  conversationId: string,
  files: Attachment[],
): Promise<SendOptions['attachments']> {
  const problem = problemWith(files);
  if (problem) throw new Error(problem);
  const upload = async ({ id, name, type }: Attachment) => {
    const own = picked.get(id);
    const content = own ?? (await client.file(conversationId, id));
    // A stored text file's answer names its encoding, which the type in the state lacks.
    return { mime_type: content.type || type, filename: name, data_base64: await base64Of(content, name) };
  };
  return files.length > 0 ? Promise.all(files.map(upload)) : undefined;
}

function base64Of(content: Blob, name = 'A file'): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve((reader.result as string).replace(/^.*,/, ''));
    reader.onerror = () => reject(new Error(`${name} cannot be read. It may have been moved or changed.`));
    reader.readAsDataURL(content);
  });
}
