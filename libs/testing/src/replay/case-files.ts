// A case holds the bytes of its files, since it must do without the log.
import { isUtf8 } from 'node:buffer';
import { deriveId } from '@threadlog/events';
import type { StoredFile } from '@threadlog/events';
import { DamagedLogError, namedBody, unlessDamaged } from '@threadlog/log';
import type { CaseFile } from './case-format';
import type { ReadBody } from './past-turns';

export async function writtenFile(
  { media_type, filename, charset, ref }: StoredFile,
  readBody?: ReadBody,
): Promise<CaseFile> {
  const bytes = await readBody?.(ref).catch(unlessDamaged);
  if (!bytes) return { media_type, filename, charset, lost_bytes: ref.bytes };
  if (charset === 'utf-8' && isUtf8(bytes)) return { media_type, filename, text: bytes.toString() };
  return { media_type, filename, charset, base64: bytes.toString('base64') };
}

/** Stands in for the object store. */
export class CaseFiles {
  private readonly bodies = new Map<string, Buffer>();

  constructor(private readonly conversationId: string) {}

  readonly readBody: ReadBody = ({ key }) => {
    const data = this.bodies.get(key);
    return data ? Promise.resolve(data) : Promise.reject(new DamagedLogError(`the body ${key} is missing`));
  };

  /** The field `files` of a message or a result, if it has any. */
  field(files?: CaseFile[]): { files?: StoredFile[] } {
    return files ? { files: files.map((file) => this.store(file)) } : {};
  }

  private store({ media_type, filename, text, base64 = '', charset, lost_bytes }: CaseFile): StoredFile {
    const data = text === undefined ? Buffer.from(base64, 'base64') : Buffer.from(text);
    const { ref } = namedBody(this.conversationId, data);
    const about = {
      id: deriveId(ref.key),
      media_type,
      filename,
      charset: text === undefined ? charset : 'utf-8',
    };
    if (lost_bytes !== undefined)
      return { ...about, ref: { ...ref, key: `${ref.key}-lost`, bytes: lost_bytes } };
    this.bodies.set(ref.key, data);
    return { ...about, ref };
  }
}
