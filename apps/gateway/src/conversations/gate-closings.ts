import { Injectable } from '@nestjs/common';
import { uniqBy } from 'es-toolkit/array';
import { DamagedLogError } from '@threadlog/log';
import { NatsLog, isLogOutage } from '@threadlog/log-nats';
import type { StoredEvent } from '@threadlog/log';
import type { EventData } from '@threadlog/events';
import { placeOfTurn } from '@threadlog/history';
import type { GateRow, HeadRow, WithHead } from '@threadlog/history';
import { endsOpenTurn } from '@threadlog/turn';
import { Conversations } from './conversations';
import { PastEvents } from './past-events';
import { Tables } from './tables';

type Closing = EventData<'GateResolved'>;

/** How gates closed, from the log, so that it is known also while the projector is behind. */
@Injectable()
export class GateClosings {
  constructor(
    private readonly log: NatsLog,
    private readonly conversations: Conversations,
    private readonly past: PastEvents,
    private readonly tables: Tables,
  ) {}

  /** Undefined while the gate is open, or if its turn ended without a word of it. */
  async of(gate: GateRow, head: StoredEvent): Promise<Closing | undefined> {
    const start = await this.tables.read((db) => placeOfTurn(db, gate.conversation_id, gate.turn_id));
    if (!start) return undefined;
    for await (const event of this.past.read(start, head)) {
      if (event.type === 'GateResolved' && event.data.gate_id === gate.id) return event.data;
      if (event.turnid === gate.turn_id && endsOpenTurn(event)) break;
    }
    return undefined;
  }

  /** Of gates that the tables have as open, those that still are. Without the log, the tables' word stands. */
  async stillOpen<Row extends WithHead<GateRow>>(gates: Row[]): Promise<Row[]> {
    if (!this.log.isConnected) return gates;
    const heads = uniqBy(gates, (gate) => gate.conversation_id).map(({ head }) => head);
    try {
      const tests = new Map(
        await Promise.all(
          heads.map(async (head) => [head.conversation_id, await this.closedSince(head)] as const),
        ),
      );
      return gates.filter((gate) => !tests.get(gate.conversation_id)?.(gate.id));
    } catch (error) {
      if (isLogOutage(error) || error instanceof DamagedLogError) return gates;
      throw error;
    }
  }

  /** Gives the test for whether a gate has closed after what the tables have of its conversation. */
  private async closedSince(projected: HeadRow): Promise<(gateId: string) => boolean> {
    const head = await this.conversations.headIf(projected.conversation_id, () => true);
    if (!head) return () => true;
    const closed = new Set<string>();
    for await (const event of this.past.read(
      { version: projected.version, cursor: projected.sequence },
      head,
    )) {
      if (endsOpenTurn(event)) return () => true;
      if (event.type === 'GateResolved') closed.add(event.data.gate_id);
    }
    return (gateId) => closed.has(gateId);
  }
}
