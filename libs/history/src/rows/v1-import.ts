import type { EventData, ThreadlogEvent } from '@threadlog/events';
import type { ConversationRow } from '../entities';
import { ROW_ORDER_KEY } from '../v1';
import { toMicros } from './time';
import { withUserMessage } from './view';
import type { RowChange, Projected, View } from './view';

type V1Conversation = NonNullable<EventData<'ConversationStarted'>['v1']>;

export function v1ConversationStarted(
  view: View,
  { subject, userid }: ThreadlogEvent,
  { row_order, ...v1 }: V1Conversation,
): Projected {
  const own = (v1.metadata ?? {}) as ConversationRow['metadata'];
  // The rows' own table has only v1's columns, so there is no room for their order in it.
  const metadata = row_order ? { ...own, [ROW_ORDER_KEY]: row_order } : own;
  const conversation: ConversationRow = { ...v1, metadata, id: subject, user_id: userid };
  return { view: { ...view, conversation }, changes: [{ table: 'conversations', row: conversation }] };
}

/** The row keeps its own id and time. Later turns come after it, whatever the clocks say. */
export function v1RowImported(view: View, { subject, data }: ThreadlogEvent<'V1RowImported'>): Projected {
  const { id, role, content, created_at, last_activity } = data;
  const counted = role === 'user' ? withUserMessage(view.head, content) : view.head;
  const head = { ...counted, clock: Math.max(counted.clock, toMicros(created_at)) };
  const changes: RowChange[] = [
    { table: 'conversation_messages', row: { id, conversation_id: subject, role, content, created_at } },
  ];
  let { conversation } = view;
  if (conversation && last_activity && toMicros(last_activity) > toMicros(conversation.last_activity)) {
    conversation = { ...conversation, last_activity };
    changes.push({ table: 'conversations', row: conversation });
  }
  return { view: { ...view, head, conversation }, changes };
}
