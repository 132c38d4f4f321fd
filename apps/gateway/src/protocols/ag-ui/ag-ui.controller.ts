import { Controller } from '@nestjs/common';
import { partition } from 'es-toolkit/array';
import { deriveId } from '@threadlog/events';
import type { Caller } from '@threadlog/events';
import { placeUpTo } from '@threadlog/history';
import { KnownAsks } from '@threadlog/turn';
import { RateLimit } from '../../auth/rate-limit';
import { Chats, noSuchAsk, unlessUnknown } from '../../conversations/chats';
import type { PageAnswers } from '../../conversations/chats';
import { Gates } from '../../conversations/gates';
import { Messages } from '../../conversations/messages';
import { Tables } from '../../conversations/tables';
import { ConversationFeeds } from '../../feeds/conversation-feeds';
import type { TurnFeed } from '../../feeds/conversation-feeds';
import type { StreamBody } from '../../feeds/event-stream';
import { MessageTrail } from '../../feeds/message-trail';
import { Route } from '../../http/route';
import type { Input } from '../../http/route';
import { ClientMessages } from './client-messages';
import type { AgUiEvent } from './client-messages';
import { RunEvents } from './run-events';
import type { RunIds } from './run-events';
import { heldInThread, readRunInput } from './run-input';
import type { RunInput } from './run-input';
import { asksForSuggestions, Suggestions } from './suggestions';
import { ThreadHistory } from './thread-history';

const CUT = { type: 'RUN_ERROR', message: 'The stream was cut. The turn goes on; run again to follow it.' };

interface Followed {
  feed: TurnFeed;
  knownAsks: string[];
}

/** A run is one stretch of a turn: up to its end, or until it needs the client. */
@Controller()
export class AgUiController {
  constructor(
    private readonly chats: Chats,
    private readonly feeds: ConversationFeeds,
    private readonly gates: Gates,
    private readonly history: ThreadHistory,
    private readonly messages: Messages,
    private readonly suggestions: Suggestions,
    private readonly tables: Tables,
    private readonly rateLimit: RateLimit,
  ) {}

  @Route('POST /api/ag-ui', 'Run an agent, and get AG-UI events', {
    takes: 'AgUiRunDto',
    streams: 'AgUiEvent',
  })
  async run({ caller, fields, trace, stream }: Input<'AgUiRunDto'>) {
    const ids = { threadId: fields.threadId, runId: fields.runId };
    const { sent, answers, isEmpty, held, heldWithEarlier } = readRunInput(fields);
    if (isEmpty) return this.readBack(caller, ids, stream);
    if (sent) this.rateLimit.take(caller, 'message');
    const { feed, knownAsks } = !sent
      ? await this.goOn(caller, ids, answers, stream)
      : asksForSuggestions(fields)
        ? { feed: await this.suggestions.ask(caller, { ...sent, trace }, fields.messages, stream) }
        : await this.send(caller, ids, { ...sent, trace }, answers, stream);
    const messages = new ClientMessages(fields.messages);
    const trail = new MessageTrail(feed, (turnId) => {
      const beginsWithMessage = sent !== undefined && turnId === feed.turnId;
      const ofTurn = beginsWithMessage ? held : heldWithEarlier();
      return new RunEvents(ids, feed.conversationId, ofTurn, new KnownAsks(knownAsks), messages);
    });
    return respond(ids, feed.conversationId, eventsOf(trail));
  }

  /** Closing a run's stream stops nothing, since a reload, a proxy or a deploy closes it in just the same way. */
  @Route('POST /api/ag-ui/stop', "Stop an AG-UI thread's running turn", {
    takes: 'AgUiStopDto',
    gives: 'Stopped',
  })
  async stop({ caller, fields }: Input<'AgUiStopDto'>) {
    const head = await this.chats.find(caller, fields.threadId);
    return { stopped: head !== undefined && (await this.messages.stop(caller, head.conversationId)) };
  }

  /** The thread so far, and then the rest of an unfinished turn, which ends with what that asks of the client. */
  private async readBack(caller: Caller, ids: RunIds, stream: AbortController) {
    const head = await this.chats.findInTables(caller, ids.threadId);
    const { thread = [], unfinishedTurnId } = head ? await this.history.read(caller, head) : {};
    const messages = new ClientMessages(thread);
    if (!head || !unfinishedTurnId) {
      const finished = { type: 'RUN_FINISHED', ...ids, outcome: { type: 'success' } };
      return respond(ids, head?.conversationId, [messages.snapshot(), finished]);
    }
    const { conversationId } = head;
    const trail = new MessageTrail(
      await this.feeds.replay(caller, conversationId, unfinishedTurnId, stream),
      () => new RunEvents(ids, conversationId, heldInThread(thread), new KnownAsks(), messages),
    );
    return respond(ids, conversationId, [messages.snapshot()], eventsOf(trail));
  }

  private async send(
    caller: Caller,
    { threadId, runId }: RunIds,
    sent: NonNullable<RunInput['sent']> & Pick<Input, 'trace'>,
    answers: PageAnswers | undefined,
    stream: AbortController,
  ): Promise<Followed> {
    const head = await this.chats.findOrStart(caller, threadId);
    const { conversationId } = head;
    // A client must cancel its interrupts to send a message. The message stops their turn, which then takes no step unseen.
    const [cancelled, decisions] = partition(
      answers?.decisions ?? [],
      ({ resolution }) => resolution === 'cancelled',
    );
    const answered =
      answers && (await this.chats.answer(caller, head, { ...answers, decisions }).catch(unlessUnknown));
    const idempotencyKey = deriveId(runId, sent.page.id, sent.content);
    const feed = await this.feeds.send(caller, { ...sent, conversationId, idempotencyKey }, stream);
    if (!answers || answered?.turnId !== feed.turnId) return { feed, knownAsks: [] };

    for (const decision of cancelled) await this.gates.resolveIfOpen(caller, { conversationId, ...decision });
    const knownAsks = answers.decisions.map(({ gateId }) => gateId);
    return { feed: await this.feeds.replay(caller, conversationId, feed.turnId, stream), knownAsks };
  }

  /** Without answers, the client has lost its stream, and follows the last turn again. */
  private async goOn(
    caller: Caller,
    { threadId }: RunIds,
    answers: PageAnswers | undefined,
    stream: AbortController,
  ): Promise<Followed> {
    const head = await this.chats.findInTables(caller, threadId);
    if (!head) throw noSuchAsk();
    const { conversationId } = head;
    const answered = answers && (await this.chats.answer(caller, head, answers));
    const turnId =
      answered?.turnId ??
      (await this.tables.read((db) => placeUpTo(db, conversationId, head.event.version)))?.id;
    if (!turnId) throw noSuchAsk();
    const knownAsks = [
      ...(answers?.decisions.map(({ gateId }) => gateId) ?? []),
      ...(answers?.results.flatMap(({ callId }) =>
        answered?.turn.calls.get(callId)?.wait?.kind === 'client' ? callId : [],
      ) ?? []),
    ];
    return { feed: await this.feeds.replay(caller, conversationId, turnId, stream), knownAsks };
  }
}

function respond(
  ids: RunIds,
  conversationId: string | undefined,
  ...stretches: (AgUiEvent[] | AsyncIterable<AgUiEvent>)[]
): StreamBody<AgUiEvent> {
  async function* frames() {
    yield { data: { type: 'RUN_STARTED', ...ids, protocolVersion: '1.0' } };
    for (const events of stretches) for await (const data of events) yield { data };
  }
  const headers = conversationId === undefined ? {} : { 'threadlog-conversation-id': conversationId };
  return { frames: frames(), headers, whenCut: { data: CUT } };
}

async function* eventsOf(trail: MessageTrail<RunEvents>): AsyncGenerator<AgUiEvent> {
  for await (const item of trail.items()) {
    if (trail.isForView(item)) yield* trail.view.next(item, trail.isBeforeSteer);
    if (trail.view.hasEnded) return;
    const last = trail.isCurrent(item) && trail.view.pause();
    if (!last) continue;
    yield* last;
    return;
  }
}
