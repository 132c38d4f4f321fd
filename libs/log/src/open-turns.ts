import { endsThread, isCopy, isKnownEvent } from '@threadlog/events';
import type { EventData } from '@threadlog/events';
import type { Cursor } from './cursor';
import type { StoredEvent } from './entries';

/** A message that an engine has yet to answer. */
export interface OpenTurn {
  id: string;
  /** Of its message. */
  cursor: Cursor;
  isFiring: boolean;
  isQueued: boolean;
  isHeld: boolean;
}

/** Which turns are open, for a caller without an engine's state. It takes events in the log's order. */
export class OpenTurns {
  private readonly byConversation = new Map<string, Map<string, OpenTurn>>();

  static in(events: readonly StoredEvent[]): OpenTurn[] {
    const open = new OpenTurns();
    for (const stored of events) open.add(stored);
    return [...open.byConversation.values()].flatMap((turns) => [...turns.values()]);
  }

  get conversationIds(): string[] {
    return [...this.byConversation.keys()];
  }

  add({ conversationId, cursor, event }: StoredEvent): void {
    if (!isKnownEvent(event) || isCopy(event)) return;
    const turns = this.byConversation.get(conversationId) ?? new Map<string, OpenTurn>();
    const id = event.turnid ?? event.id;
    const change = (ids: Iterable<string>, fields: Partial<OpenTurn>) => {
      for (const changed of ids) Object.assign(turns.get(changed) ?? {}, fields);
    };
    if (event.type === 'MessageReceived' && !event.data.external)
      turns.set(id, { id, cursor, ...newTurn(event.data) });
    else if (event.type === 'ThreadStarted') change([id], { isQueued: false });
    else if (event.type === 'TurnsHeld') change(event.data.turn_ids, { isHeld: true });
    else if (event.type === 'HoldReleased') change(turns.keys(), { isHeld: false });
    else if (event.type === 'MessageWithdrawn' || endsThread(event)) turns.delete(id);
    else if (event.type === 'MessageJoined') turns.delete(event.data.message_id);
    else if (event.type === 'ConversationErased') turns.clear();

    if (turns.size > 0) this.byConversation.set(conversationId, turns);
    else this.byConversation.delete(conversationId);
  }
}

const newTurn = ({ mission_chain }: EventData<'MessageReceived'>) => ({
  isFiring: mission_chain !== undefined,
  isQueued: true,
  isHeld: false,
});
