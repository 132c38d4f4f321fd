import type { EntityManager } from 'typeorm';
import type { Shape } from '@threadlog/api';
import { filePath } from '@threadlog/events';
import type { StoredFile } from '@threadlog/events';

export function describeFiles(
  conversationId: string,
  files: StoredFile[] | null | undefined,
): Shape<'File'>[] | undefined {
  return files?.map(({ id, media_type, filename, ref }) => ({
    id,
    media_type,
    filename,
    bytes: ref.bytes,
    url: filePath(conversationId, id),
  }));
}

/** Of a message, or of a call's result. */
export async function findFile(
  db: EntityManager,
  conversationId: string,
  fileId: string,
): Promise<StoredFile | undefined> {
  const holding = 'WHERE conversation_id = $1 AND files @> $2';
  const [row] = await db.query<{ files: StoredFile[] }[]>(
    `SELECT files FROM turns ${holding} UNION ALL SELECT files FROM tool_executions ${holding} LIMIT 1`,
    [conversationId, JSON.stringify([{ id: fileId }])],
  );
  return row?.files.find(({ id }) => id === fileId);
}
