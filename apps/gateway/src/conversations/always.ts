import { Injectable } from '@nestjs/common';
import { Lines, positionOf, START } from '@threadlog/log';
import { personKey } from '@threadlog/events';
import type { Caller } from '@threadlog/events';
import { AlwaysGates } from '@threadlog/turn';
import { Conversations } from './conversations';
import { PastEvents } from './past-events';

/** Takes back an "always". It needs only the log: a tool must not run unasked because the tables are down. */
@Injectable()
export class Always {
  /** By person, since each reads a whole conversation. */
  private readonly withdrawals = new Lines();

  constructor(
    private readonly conversations: Conversations,
    private readonly past: PastEvents,
  ) {}

  /** Gives the number of gates whose "always" ended. An engine reads the event before it can start another call. */
  withdraw(caller: Caller, conversationId: string, gateId: string): Promise<number> {
    return this.withdrawals.run(personKey(caller), () =>
      this.findAndWithdraw(caller, conversationId, gateId),
    );
  }

  private findAndWithdraw(caller: Caller, conversationId: string, gateId: string): Promise<number> {
    const gates = new AlwaysGates();
    let position = START;
    return this.conversations.atHead<number>(caller, conversationId, async (head) => {
      for await (const event of this.past.read(position, head)) gates.apply(event);
      position = positionOf(head);

      const gate_ids = gates.forSameToolAs(gateId);
      if (gate_ids.length === 0) return 0;
      const data = { gate_ids, withdrawn_by: caller.userId };
      const stored = await this.conversations.appendAfter(head, { type: 'AlwaysWithdrawn', data });
      return stored === 'conflict' ? stored : gate_ids.length;
    });
  }
}
