import { Injectable, NotFoundException } from '@nestjs/common';
import { uniqBy } from 'es-toolkit/array';
import { NatsLog } from '@threadlog/log-nats';
import type { StoredEvent } from '@threadlog/log';
import { deriveId, isUuid, personKey } from '@threadlog/events';
import type { Caller, PageOffer, ResolveGate, SuppliedResult } from '@threadlog/events';
import { rowsWhere, storableText, turnOfCall } from '@threadlog/history';
import type { FollowedTurn } from '@threadlog/turn';
import { Conversations, isOwnHead, REQUEST_PATIENCE } from './conversations';
import { unlessConflict } from './engines';
import { Gates } from './gates';
import { PastEvents } from './past-events';
import { Results } from './results';
import { Tables } from './tables';

/** What a page says of the things that one turn asked it. */
export interface PageAnswers {
  decisions: Pick<ResolveGate, 'gateId' | 'resolution' | 'reason' | 'arguments'>[];
  /** A page repeats results that it was only shown. Those of calls that do not wait for it are passed over. */
  results: { callId: string; result: SuppliedResult }[];
  /** Any gate and any call of the turn, by which it is found. */
  gateId?: string;
  callId?: string;
  offer?: PageOffer;
  /** They come only with its next message. */
  hasMovedOn?: boolean;
}

const conversationIdOf = (caller: Caller, chatId: string) => (generation: number) =>
  deriveId('ai-sdk', personKey(caller), chatId, generation);

/** Conversations as chat pages know them: by an id of the page's own, which each user has for themselves. */
@Injectable()
export class Chats {
  constructor(
    private readonly conversations: Conversations,
    private readonly gates: Gates,
    private readonly results: Results,
    private readonly past: PastEvents,
    private readonly tables: Tables,
    private readonly log: NatsLog,
  ) {}

  /** A chat id that is in use keeps its conversation. A new one may be the id of a conversation of the caller's. */
  async find(caller: Caller, chatId: string): Promise<StoredEvent | undefined> {
    for (let generation = 0; ; generation++) {
      const head = await this.log.head(conversationIdOf(caller, chatId)(generation), REQUEST_PATIENCE);
      if (!head) break;
      if (isOwnHead(head, caller)) return head;
    }
    const id = chatId.toLowerCase();
    const named = isUuid(id) ? await this.log.head(id, REQUEST_PATIENCE) : undefined;
    return named && isOwnHead(named, caller) ? named : undefined;
  }

  async findOrStart(caller: Caller, chatId: string): Promise<StoredEvent> {
    return (
      (await this.find(caller, chatId)) ??
      this.conversations.lasting(caller, conversationIdOf(caller, chatId), 'thread')
    );
  }

  /** As `find`, once the tables have all of it. */
  async findInTables(caller: Caller, chatId: string): Promise<StoredEvent | undefined> {
    const head = await this.find(caller, chatId);
    if (head) await this.tables.reach(head);
    return head;
  }

  /** Passes the answers on, and gives their turn as it stood before. What has closed meanwhile stays as it is. */
  async answer(
    caller: Caller,
    head: StoredEvent,
    answers: PageAnswers,
  ): Promise<{ turnId: string; turn: FollowedTurn }> {
    const { conversationId } = head;
    await this.tables.reach(head);
    const turnId = await this.turnOf(conversationId, answers);
    if (!turnId) throw noSuchAsk();
    const turn = await this.past.turnAt(head.event.version, turnId, head);
    const { offer, hasMovedOn } = answers;
    // Each is a command, and a body has room to repeat one a hundred thousand times.
    for (const decision of uniqBy(answers.decisions, ({ gateId }) => gateId))
      await this.gates.resolveIfOpen(caller, { conversationId, ...decision, offer });
    for (const { callId, result } of uniqBy(answers.results, (answer) => answer.callId)) {
      const call = turn.calls.get(callId);
      if (call?.wait?.kind === 'client' && call.status === 'paused')
        await this.results
          .supply(caller, conversationId, callId, result, { offer, hasMovedOn })
          .catch(unlessConflict);
    }
    return { turnId, turn };
  }

  private turnOf(conversation_id: string, { gateId, callId }: PageAnswers): Promise<string | undefined> {
    return this.tables.read(async (db) => {
      if (gateId) return (await rowsWhere(db, 'gates', { conversation_id, id: gateId }).getOne())?.turn_id;
      return callId === undefined ? undefined : turnOfCall(db, conversation_id, storableText(callId));
    });
  }
}

export const noSuchAsk = () => new NotFoundException('The answer names no gate or call of this chat.');

export function unlessUnknown(error: unknown): undefined {
  if (!(error instanceof NotFoundException)) throw error;
  return undefined;
}
