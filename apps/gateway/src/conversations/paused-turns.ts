import { Injectable } from '@nestjs/common';
import { mapAsync } from 'es-toolkit/array';
import { LRUCache } from 'lru-cache';
import type { Shape } from '@threadlog/api';
import { pausedTurnsIn } from '@threadlog/history';
import type { ConversationSummary, PausedTurn } from '@threadlog/history';
import { isOpen, NEW_TURN } from '@threadlog/turn';
import type { FollowedCall, FollowedTurn } from '@threadlog/turn';
import { Conversations } from './conversations';
import { PastEvents } from './past-events';
import { Tables } from './tables';

type WaitsFor = Shape<'Conversation'>['waits_for'];

const AT_ONCE = 4;
const REMEMBERED = 10_000;

export const isQuestion = (call: FollowedCall) => isOpen(call) && call.wait?.kind === 'client';

/** What needs a person comes first. */
export function waitsFor(turn: FollowedTurn): WaitsFor {
  const calls = [...turn.calls.values()].filter(isOpen);
  if (calls.some(isQuestion)) return 'answer';
  if (calls.some(({ wait }) => wait)) return 'job';
  return calls.some(({ sleep }) => sleep) ? 'sleep' : undefined;
}

/** What paused turns wait for. The tables have no row of a call until it ends, so it is read from the log. */
@Injectable()
export class PausedTurns {
  /** A page asks for its list again and again, and a paused turn seldom changes. */
  private readonly known = new LRUCache<string, { waitsFor: WaitsFor }>({ max: REMEMBERED });

  constructor(
    private readonly conversations: Conversations,
    private readonly past: PastEvents,
    private readonly tables: Tables,
  ) {}

  /** By conversation. A list is of use without it, so it has none while the log cannot be read. */
  async waitsIn(listed: ConversationSummary[]): Promise<Map<string, WaitsFor>> {
    const ids = listed.filter(({ state }) => state === 'Processing').map(({ id }) => id);
    const paused = ids.length > 0 ? await this.tables.read((db) => pausedTurnsIn(db, ids)) : [];
    const withWait = async (turn: PausedTurn) => [turn.id, await this.waitOf(turn)] as const;
    return new Map(await mapAsync(paused, withWait, { concurrency: AT_ONCE }).catch(() => []));
  }

  async questionsOf(turn: PausedTurn): Promise<FollowedCall[]> {
    if ((await this.waitOf(turn)) !== 'answer') return [];
    return [...(await this.fold(turn)).calls.values()].filter(isQuestion);
  }

  private async waitOf(turn: PausedTurn): Promise<WaitsFor> {
    const key = `${turn.id} ${turn.version}`;
    const known = this.known.get(key) ?? { waitsFor: waitsFor(await this.fold(turn)) };
    this.known.set(key, known);
    return known.waitsFor;
  }

  private async fold({ id, turn_id, version }: PausedTurn): Promise<FollowedTurn> {
    const head = await this.conversations.headIf(id, () => true);
    return head ? this.past.turnAt(version, turn_id, head) : NEW_TURN;
  }
}
