import { endsThread, isImported, isKnownEvent } from '@threadlog/events';
import type { Draft, Envelope, ThreadlogEvent } from '@threadlog/events';
import type { Incoming } from './incoming';

export type Remainder = { drafts: Draft[] } | { problem: string };

/** Whether the last event alone shows that nothing is missing, which spares reading the others. */
export function endsWith({ drafts, userId }: Incoming, head: Envelope): boolean {
  if (head.type === 'ConversationErased') return true;
  if (!isImported(head) || head.userid !== userId || head.version !== drafts.length) return false;
  const last = drafts.at(-1);
  return isKnownEvent(head) && head.type === last?.type && rowIdOf(head) === rowIdOf(last);
}

/** What the log still lacks of a conversation, of which it holds `logged`. */
export function remainder(incoming: Incoming, logged: readonly Envelope[]): Remainder {
  const events = logged.filter(isKnownEvent);
  const [first] = events;
  if (first?.type === 'ConversationErased') return { drafts: [] };
  if (first && !isEarlierImportOf(incoming, first)) {
    return { problem: 'Its id belongs to another conversation in the log, which was left as it is.' };
  }
  const imported = events.filter(isImported);
  const drafts = isV1(incoming) ? missingRows(incoming, imported) : incoming.drafts.slice(imported.length);
  const sinceImport = events.filter((event) => !isImported(event));
  if (drafts.length === 0) return { drafts };

  if (sinceImport.findLast(startsOrEndsThread)?.type === 'ThreadStarted') {
    return { problem: 'It is partly imported, and a thread runs in it. Import again when that has ended.' };
  }
  const continued = sinceImport.find(({ type }) => type === 'MessageReceived');
  const isLater = (draft: Draft, time: string) =>
    draft.type === 'V1RowImported' && Date.parse(draft.data.created_at) >= Date.parse(time);
  if (continued && drafts.some((draft) => isLater(draft, continued.time))) {
    return {
      problem: 'It went on both here and in v1. The new v1 rows would split turns, and were left out.',
    };
  }
  return { drafts };
}

function isEarlierImportOf(incoming: Incoming, first: ThreadlogEvent): boolean {
  const wasFromV1 = v1Of(first) !== undefined;
  return isImported(first) && first.userid === incoming.userId && wasFromV1 === isV1(incoming);
}

const startsOrEndsThread = (draft: Draft) => draft.type === 'ThreadStarted' || endsThread(draft);
const rowIdOf = (draft: Draft) => (draft.type === 'V1RowImported' ? draft.data.id : undefined);
const v1Of = (draft?: Draft) => (draft?.type === 'ConversationStarted' ? draft.data.v1 : undefined);
const isV1 = ({ drafts }: Incoming) => v1Of(drafts[0]) !== undefined;

/** By id and not by count, since v1 may have gone on writing. Then the rows bring its newer `last_activity`. */
function missingRows({ drafts }: Incoming, imported: ThreadlogEvent[]): Draft[] {
  if (imported.length === 0) return drafts;
  const present = new Set(imported.map(rowIdOf));
  const last_activity = v1Of(drafts[0])?.last_activity;
  const hasMoved = last_activity !== v1Of(imported[0])?.last_activity;
  return drafts.flatMap((draft) =>
    draft.type !== 'V1RowImported' || present.has(draft.data.id)
      ? []
      : { ...draft, data: { ...draft.data, ...(hasMoved && { last_activity }) } },
  );
}
