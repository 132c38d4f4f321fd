import { uniqBy } from 'es-toolkit/array';
import type { EventData } from '@threadlog/events';
import { asParagraphs } from '@threadlog/turn';
import type { StoredSteer, TurnRow } from '../entities';
import type { Projected, RowChange, View } from './view';

export const BLANK_LINE = '\n\n';

/** The steer's own row goes. Its text and its files become the open turn's. */
export function messageJoined(view: View, data: EventData<'MessageJoined'>): Projected {
  const { message_id: id, content, sent_by, files, iteration } = data;
  const { head, open, queued } = view;
  const message = queued.find((turn) => turn.id === id);
  if (!open || !message) throw new Error('it joins a message that is not queued');
  const { user_message_id, metadata } = message;
  const steer: StoredSteer = {
    id,
    user_message_id,
    length: content.length,
    sent_by,
    file_ids: files?.map((file) => file.id),
    metadata,
    iteration,
  };
  const row: TurnRow = {
    ...open.row,
    user_input: asParagraphs([{ text: open.row.user_input }, { text: content }]),
    files: files ? uniqBy([...(open.row.files ?? []), ...files], (file) => file.id) : open.row.files,
    steers: [...(open.row.steers ?? []), steer],
  };
  const changes: RowChange[] = [
    { table: 'turns', row },
    { table: 'turns', joined: { steerId: id, turnId: row.id, content } },
  ];
  if (open.answer) changes.push({ table: 'model_steps', row: open.answer });
  return {
    view: {
      ...view,
      head: { ...head, turn_count: head.turn_count - 1 },
      queued: queued.filter((other) => other !== message),
      open: { ...open, row, answer: undefined },
    },
    changes,
  };
}

/** A turn's `user_input`, taken apart again. */
export function messagesOf({ user_input, steers }: Pick<TurnRow, 'user_input' | 'steers'>) {
  let end = user_input.length;
  const lastFirst = (steers ?? []).toReversed().map((steer) => {
    const content = user_input.slice(end - steer.length, end);
    if (content !== '') end = Math.max(0, end - content.length - BLANK_LINE.length);
    return { ...steer, content };
  });
  return { first: user_input.slice(0, end), steers: lastFirst.reverse() };
}
