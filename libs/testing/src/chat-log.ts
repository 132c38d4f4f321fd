import { isKnownEvent } from '@threadlog/events';
import type { EventType, ThreadlogEvent } from '@threadlog/events';
import type { MemoryServer } from '@threadlog/log';
import { endsOpenTurn } from '@threadlog/turn';

/** Looks things up in one conversation's events. */
export class ChatLog {
  constructor(
    private readonly server: MemoryServer,
    private readonly conversationId: string,
  ) {}

  get all(): ThreadlogEvent[] {
    return this.server.events
      .of(this.conversationId)
      .map(({ event }) => event)
      .filter(isKnownEvent);
  }

  /** The `ThreadStarted` of the turn that has not ended. */
  get openThread(): ThreadlogEvent | undefined {
    const last = this.all.findLast((event) => event.type === 'ThreadStarted' || endsOpenTurn(event));
    return last?.type === 'ThreadStarted' ? last : undefined;
  }

  ofTurn(turnId: string): ThreadlogEvent[] {
    return this.all.filter(({ turnid }) => turnid === turnId);
  }

  last<Type extends EventType>(type: Type, isWanted: (event: ThreadlogEvent<Type>) => boolean = () => true) {
    const ofType = this.all.filter((event) => event.type === type) as ThreadlogEvent<Type>[];
    return ofType.findLast(isWanted);
  }

  /** The turn that answers a message. That is another's for a steer which has joined it, or still may. */
  turnOf(messageId: string): string {
    const [received, ...later] = this.ofTurn(messageId);
    const host =
      received?.type === 'MessageReceived' && later.length === 0 ? received.data.steers : undefined;
    return host ?? messageId;
  }
}
