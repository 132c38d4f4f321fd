import { IsNull } from 'typeorm';
import type { EntityManager } from 'typeorm';
import { findRows, rowsWhere } from './search';
import type { RowSearch } from './search';

/** Without a user it finds every user's. */
type GateSearch = Omit<RowSearch<'gates'>, 'where'> & { userId?: string; conversationId?: string };

export function openGates(db: EntityManager, { userId, conversationId, ...page }: GateSearch) {
  const where = { resolution: IsNull(), user_id: userId, conversation_id: conversationId };
  return findRows(db, 'gates', { where, ...page });
}

export const countOpenGates = (db: EntityManager) =>
  rowsWhere(db, 'gates', { resolution: IsNull() }).getCount();
