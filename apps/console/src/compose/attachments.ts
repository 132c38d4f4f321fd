import type { Shape } from '@threadlog/api';
import type { GatewayClient, SendOptions } from '@threadlog/api/client';
import { newKey } from '../ui/new-key';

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

/** They are too large for a tab's storage, so a reload loses them. */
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

export function problemWith(files: Attachment[]): string | undefined {
  if (files.some(isLost)) return 'A reload has lost an attached file. Remove it, and attach it again.';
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
