import type { EntityManager } from 'typeorm';
import type { Shape } from '@threadlog/api';
import { filePath } from '@threadlog/events';
import type { StoredFile } from '@threadlog/events';

export function describeFiles(
  conversationId: string,
  files: readonly StoredFile[] | null | undefined,
): Shape<'File'>[] | undefined {
  return files?.map(({ id, media_type, filename, ref }) => ({
    id,
    media_type,
    filename,
    bytes: ref.bytes,
    url: filePath(conversationId, id),
  }));
}

/** Of a message or of a call's result, or one that a call attached. */
export async function findFile(
  db: EntityManager,
  conversationId: string,
  fileId: string,
): Promise<StoredFile | undefined> {
  const holding = 'WHERE conversation_id = $1 AND files @> $2';
  const [row] = await db.query<{ files: StoredFile[] }[]>(
    `SELECT jsonb_build_array(file) AS files FROM attached_files WHERE conversation_id = $1 AND id = $3
     UNION ALL SELECT files FROM turns ${holding} UNION ALL SELECT files FROM tool_executions ${holding} LIMIT 1`,
    [conversationId, JSON.stringify([{ id: fileId }]), fileId],
  );
  return row?.files.find(({ id }) => id === fileId);
}
