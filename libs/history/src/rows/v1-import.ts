import type { EventData, ThreadlogEvent } from '@threadlog/events';
import type { ConversationRow } from '../entities';
import { toMicros } from './time';
import { withUserMessage } from './view';
import type { Projected, View } from './view';

type V1Conversation = NonNullable<EventData<'ConversationStarted'>['v1']>;

export function v1ConversationStarted(
  view: View,
  { subject, userid }: ThreadlogEvent,
  v1: V1Conversation,
): Projected {
  const metadata = v1.metadata as ConversationRow['metadata'];
  const conversation: ConversationRow = { ...v1, metadata, id: subject, user_id: userid };
  return { view: { ...view, conversation }, changes: [{ table: 'conversations', row: conversation }] };
}

/** The row keeps its own id and time. Later turns come after it, whatever the clocks say. */
export function v1RowImported(view: View, { subject, data }: ThreadlogEvent<'V1RowImported'>): Projected {
  const { id, role, content, created_at } = data;
  const counted = role === 'user' ? withUserMessage(view.head, content) : view.head;
  return {
    view: { ...view, head: { ...counted, clock: Math.max(counted.clock, toMicros(created_at)) } },
    changes: [
      { table: 'conversation_messages', row: { id, conversation_id: subject, role, content, created_at } },
    ],
  };
}
