import { deriveId, estimatedSpendIn } from '@threadlog/events';
import type { ThreadlogEvent } from '@threadlog/events';
import type { RowChange } from './view';

export function estimatedSpend(event: ThreadlogEvent, release: string | null): RowChange[] {
  const { subject: conversation_id, userid: user_id, version } = event;
  return estimatedSpendIn(event).map(({ time: created_at, ...line }, index) => ({
    table: 'estimated_spend',
    row: {
      id: deriveId(conversation_id, 'estimate', version, index),
      conversation_id,
      user_id,
      ...line,
      release,
      created_at,
    },
  }));
}
