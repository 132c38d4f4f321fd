import { deriveId, SCHEMA_VERSION } from '@threadlog/events';
import type { Draft, Owner } from '@threadlog/events';
import { cursorAt } from '@threadlog/log';
import type { StoredEvent } from '@threadlog/log';

/** A conversation as a log would give it back, for one that is in no log. */
export function asStored(
  drafts: readonly Draft[],
  conversationId: string,
  { userId: userid, tenant }: Owner,
  time = new Date().toISOString(),
): StoredEvent[] {
  const shared = { specversion: '1.0', source: '/threadlog/cli', schemaversion: SCHEMA_VERSION } as const;
  return drafts.map((draft, index) => {
    const version = index + 1;
    const id = deriveId(conversationId, version);
    const event = { ...shared, id, subject: conversationId, time, version, userid, tenant, ...draft };
    return { conversationId, cursor: cursorAt(version), bytes: 0, event };
  });
}
