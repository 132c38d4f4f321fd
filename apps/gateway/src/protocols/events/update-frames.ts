import { omit } from 'es-toolkit/object';
import type { Shape } from '@threadlog/api';
import type { EventType, ThreadlogEvent } from '@threadlog/events';
import { spoken } from '@threadlog/turn';
import type { FeedItem } from '../../feeds/conversation-feeds';
import type { Frame } from '../../feeds/event-stream';

type Update = Shape<'UpdateFrame'>;

const ABOUT_ENDED_TURNS: EventType[] = [
  'FeedbackGiven',
  'FeedbackWithdrawn',
  'ToolExecutionsRemoved',
  'StepsRemoved',
];

/** They hold nothing that the state route would not show their reader, so end users may have them. */
export async function* updateFrames(
  items: AsyncIterable<FeedItem>,
  after: number,
): AsyncGenerator<Frame<Update>> {
  for await (const item of items) {
    if ('delta' in item)
      yield { data: { type: 'delta', ...omit(item.delta, ['conversation_id', 'after_version']) } };
    else if ('progress' in item) yield { data: { type: 'progress', ...item.progress } };
    else if (item.event.version > after) yield { id: String(item.event.version), data: updateOf(item.event) };
  }
}

function updateOf(event: ThreadlogEvent): Update {
  if (event.type === 'ConversationErased') return { type: 'erased' };
  const changed = { type: 'changed', version: event.version } as const;
  if (event.type === 'StepCompleted') {
    const { step_id, calls } = event.data;
    return { ...changed, step: { step_id, text: spoken(event.data).text, has_calls: calls.length > 0 } };
  }
  const isEdit = event.type === 'MessageReceived' && event.data.replaces !== undefined;
  return isEdit || ABOUT_ENDED_TURNS.includes(event.type) ? { ...changed, reaches_back: true } : changed;
}
