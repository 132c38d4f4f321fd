import { Injectable } from '@nestjs/common';
import { rowTime } from '@threadlog/api';
import type { Shape } from '@threadlog/api';
import { positionBefore, unlessDamaged } from '@threadlog/log';
import { NatsLog } from '@threadlog/log-nats';
import type { StoredEvent } from '@threadlog/log';
import { filePath, deriveId, LIMITS, userMessageId } from '@threadlog/events';
import type { Caller, EventData, StoredFile, ThreadlogEvent } from '@threadlog/events';
import { historyPage, placesOfMessages, ROWS_PER_TURN } from '@threadlog/history';
import type { V1Turn } from '@threadlog/history';
import { contentTypeOf } from '../conversations/files';
import { PastEvents } from '../conversations/past-events';
import { readBy } from '../conversations/raters';
import { Tables } from '../conversations/tables';
import { publicEvent } from './public-items';
import { DEFAULT_LIMIT, readCursor, writeCursor } from '../http/paging';

/** A message, and what followed it up to the next. `turnId` is the id that sending it gave. */
interface Exchange<Piece> {
  turnId: string;
  userRowId?: string;
  message: Pick<EventData<'MessageReceived'>, 'content' | 'files' | 'metadata' | 'page_message_id' | 'job'>;
  parts: Piece[];
}

/** What a protocol's client makes of one turn. */
export interface TurnView<Piece> {
  readonly hasEnded: boolean;
  add(event: ThreadlogEvent): void;
  /** What follows the turn's first message, and what follows each steer. */
  result(): Piece[][];
}

export interface ChatFormat<Piece> {
  newView(conversationId: string): TurnView<Piece>;
  imported(turn: V1Turn, turnId: string): Piece[];
}

export interface ShownTurn<Piece> {
  turn: V1Turn;
  /** One for its first message, and one for each steer. */
  exchanges: Exchange<Piece>[];
  isUnfinished: boolean;
  bytes: number;
}

interface Fold<Piece = unknown> {
  parts: TurnView<Piece>;
  /** The turn's own, and then the steers that have joined it. */
  messages: ThreadlogEvent<'MessageReceived'>[];
  /** By id, the steers that were meant for it. */
  steers: Map<string | undefined, ThreadlogEvent<'MessageReceived'>>;
}

/** A conversation as a page's messages. It shows what the model has: no superseded turn, and no withdrawn message. */
@Injectable()
export class ChatHistory {
  constructor(
    private readonly log: NatsLog,
    private readonly tables: Tables,
    private readonly past: PastEvents,
  ) {}

  async turns<Piece>(
    caller: Caller,
    head: StoredEvent,
    { cursor, limit = DEFAULT_LIMIT }: Shape<'PageQuery'>,
    format: ChatFormat<Piece>,
  ) {
    const { conversationId } = head;
    const before = cursor === undefined ? undefined : readCursor(cursor).time;
    const request = { conversationId, limit: limit * ROWS_PER_TURN, before, ...readBy(caller, head) };
    const { isForEndUser } = request;
    const page = await this.tables.snapshot((db) => historyPage(db, request));
    const current = page.turns.filter(({ superseded }) => !superseded);
    const { shown, isCut } = await this.newestThatFit(this.read(head, current, isForEndUser, format));
    const oldest = isCut ? shown[0]?.turn.started_at : page.hasMore && page.turns[0]?.started_at;
    const urls = await this.urlsOf(
      conversationId,
      shown.flatMap(({ exchanges }) => exchanges.flatMap(({ message }) => message.files ?? [])),
    );
    return {
      shown,
      urls,
      next_cursor: oldest ? writeCursor({ time: rowTime(oldest), id: conversationId }) : undefined,
    };
  }

  /** The log is read from the oldest turn on, so older ones are dropped as the page fills. */
  private async newestThatFit<Piece>(turns: AsyncIterable<ShownTurn<Piece>>) {
    const shown: ShownTurn<Piece>[] = [];
    let [bytes, isCut] = [0, false];
    for await (const turn of turns) {
      shown.push(turn);
      bytes += turn.bytes;
      for (; bytes > LIMITS.pageBytes && shown.length > 1; isCut = true) bytes -= shown.shift()?.bytes ?? 0;
    }
    return { shown, isCut };
  }

  private async *read<Piece>(
    head: StoredEvent,
    turns: V1Turn[],
    isForEndUser: boolean,
    format: ChatFormat<Piece>,
  ): AsyncGenerator<ShownTurn<Piece>> {
    const { conversationId } = head;
    const userRowIds = turns.flatMap(({ user_message_id }) => user_message_id ?? []);
    const rows = await this.tables.read((db) => placesOfMessages(db, conversationId, userRowIds));
    const rowOf = new Map<string | undefined, (typeof rows)[number]>(
      rows.map((row) => [row.user_message_id, row]),
    );
    const folds = new Map<string | undefined, Fold<Piece>>(
      rows.map(({ id }) => [id, { parts: format.newView(conversationId), messages: [], steers: new Map() }]),
    );
    const [first] = rows;
    const start =
      first && positionBefore({ version: first.received_version, cursor: first.received_sequence });
    const events = start && this.past.read(start, head);
    try {
      for (const turn of turns) {
        const row = rowOf.get(turn.user_message_id);
        const fold = folds.get(row?.id);
        while (events && fold && !fold.parts.hasEnded) {
          const next = await events.next();
          if (next.done) break;
          addTo(folds, isForEndUser ? publicEvent(next.value) : next.value);
        }
        folds.delete(row?.id);
        // The tables may be ahead of `head`, and have a message that it does not.
        if (row && (row.reason === 'withdrawn' || !fold?.messages[0])) continue;
        const exchanges = fold ? exchangesOf(fold, turn) : [importedExchange(conversationId, turn, format)];
        const shown = exchanges.map(({ parts, message }) => [parts, message.metadata]);
        const isUnfinished = fold?.parts.hasEnded === false;
        yield {
          turn,
          exchanges,
          isUnfinished,
          bytes: Buffer.byteLength(JSON.stringify(shown) + turn.user_input),
        };
      }
    } finally {
      await events?.return(undefined);
    }
  }

  /** The newest files are inline, as the page sent them, since an `<img>` cannot send a token. The others have a path. */
  private async urlsOf(conversationId: string, files: StoredFile[]): Promise<Map<StoredFile, string>> {
    const urls = new Map<StoredFile, string>();
    let bytesLeft = LIMITS.fileBytes;
    for (const file of files.toReversed()) {
      bytesLeft -= file.ref.bytes;
      const bytes = bytesLeft >= 0 && (await this.log.bodies.getBytes(file.ref).catch(unlessDamaged));
      const inline = bytes && `data:${file.media_type};base64,${bytes.toString('base64')}`;
      urls.set(file, inline || filePath(conversationId, file.id));
    }
    return urls;
  }
}

function addTo(folds: Map<string | undefined, Fold>, event: ThreadlogEvent): void {
  const fold = folds.get(event.turnid);
  fold?.parts.add(event);
  if (event.type === 'MessageReceived') {
    fold?.messages.push(event);
    folds.get(event.data.steers)?.steers.set(event.turnid, event);
  }
  const joined = event.type === 'MessageJoined' && fold?.steers.get(event.data.message_id);
  if (joined) fold?.messages.push(joined);
}

function exchangesOf<Piece>({ parts, messages }: Fold<Piece>, turn: V1Turn): Exchange<Piece>[] {
  const partsAfter = parts.result();
  return messages.map(({ subject, turnid: turnId = '', data }, index) => ({
    turnId,
    userRowId: index === 0 ? turn.user_message_id : userMessageId(subject, turnId),
    message: data,
    parts: partsAfter[index] ?? [],
  }));
}

function importedExchange<Piece>(
  conversationId: string,
  turn: V1Turn,
  format: ChatFormat<Piece>,
): Exchange<Piece> {
  const turnId = deriveId(conversationId, turn.user_message_id ?? turn.started_at, 'reply');
  return {
    turnId,
    userRowId: turn.user_message_id,
    message: { content: turn.user_input },
    parts: format.imported(turn, turnId),
  };
}

/** A job's report and a person's reply begin a turn in which the user has said nothing. */
export function usersMessageOf({ message, userRowId }: Exchange<unknown>, urls: Map<StoredFile, string>) {
  const files = (message.files ?? []).map((file) => ({
    type: 'file' as const,
    mediaType: file.charset === 'utf-8' ? file.media_type : contentTypeOf(file),
    filename: file.filename,
    url: urls.get(file),
  }));
  const text = message.job ? '' : message.content;
  const asked = [...files, ...(text ? [{ type: 'text' as const, text }] : [])];
  const id = message.page_message_id ?? userRowId;
  if (id === undefined || asked.length === 0) return [];
  return [{ id, role: 'user' as const, parts: asked, metadata: message.metadata }];
}
