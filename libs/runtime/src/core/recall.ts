// A turn's notes are fixed in the log before its first step, so that any engine and any replay has the same.
import { differenceBy } from 'es-toolkit/array';
import { omit } from 'es-toolkit/object';
import type { Draft, EventData, Note, NotePointer } from '@threadlog/events';
import type { Conversation, Thread } from './state';

const idOf = ({ id }: NotePointer) => id;

export function recalling(
  { thread, notes }: Conversation,
  turnId: string,
  current: Note[],
): Draft | undefined {
  if (thread?.turnId !== turnId || thread.hasRecalled) return undefined;
  const added = differenceBy(current, notes, idOf).map((note) => omit(note, ['text']));
  const dropped = differenceBy(notes, current, idOf).map(idOf);
  return { type: 'NotesRecalled', turnid: turnId, data: { added, dropped } };
}

export function withRecalled(
  conversation: Conversation,
  thread: Thread,
  { added, dropped }: EventData<'NotesRecalled'>,
): Conversation {
  const notes = [...conversation.notes.filter(({ id }) => !dropped.includes(id)), ...added];
  return { ...conversation, notes, thread: { ...thread, hasRecalled: true } };
}
