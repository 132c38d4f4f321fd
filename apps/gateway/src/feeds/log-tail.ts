import { Inject, Injectable } from '@nestjs/common';
import type { OnModuleDestroy } from '@nestjs/common';
import { NatsLog } from '@threadlog/log-nats';
import type { Cursor, LogInfo } from '@threadlog/log';
import { ownerOf, personKey } from '@threadlog/events';
import type { Person } from '@threadlog/events';
import { LOGGER } from '@threadlog/service/host';
import { isBefore, keepRunning, laterOf, LOG_START } from '@threadlog/log';
import type { Logger } from '@threadlog/service';
import { Inbox, reported } from './inbox';
import type { Arrival, Notice } from './inbox';
import { OpenStreams } from './open-streams';

export interface Interest {
  owner: Person;
  /** All the user's conversations, if absent. */
  conversationId?: string;
}

interface Audience {
  /** By conversation, with `undefined` for those that want all. */
  inboxes: Map<string | undefined, Set<Inbox>>;
  stopDeltas: () => void;
  stopProgress: () => void;
}

interface Reader {
  started: Promise<LogInfo>;
  stop: AbortController;
  finished: Promise<void>;
  /** Of the last event that was handed out. */
  position: Cursor;
}

/** Saves making a consumer anew for each of a series of short streams. */
const LINGER_MS = 500;

/** The one reader of new events in this process. It runs only while someone listens. */
@Injectable()
export class LogTail implements OnModuleDestroy {
  /** By `personKey`. */
  private readonly audiences = new Map<string, Audience>();
  private reader?: Reader;
  private linger?: NodeJS.Timeout;

  constructor(
    private readonly log: NatsLog,
    private readonly streams: OpenStreams,
    @Inject(LOGGER) private readonly logger: Logger,
  ) {
    log.bus.onAnnouncement('notice', (text) => {
      const notice = JSON.parse(text) as Notice;
      this.deliver(notice.user_id, notice.conversation_id, notice);
    });
  }

  /** Reaches the user's open streams on every gateway. */
  notify(notice: Notice): void {
    this.log.bus.announce('notice', JSON.stringify(notice));
  }

  /** Until the stream is aborted, the inbox gets deltas, progress, and every event after the cursor `from`. */
  async listen(interest: Interest, stream: AbortController): Promise<{ inbox: Inbox; from: Cursor }> {
    const inbox = new Inbox(stream, this.streams);
    if (stream.signal.aborted) return { inbox, from: LOG_START };
    this.join(interest, inbox);
    stream.signal.addEventListener('abort', () => this.leave(interest, inbox), { once: true });
    clearTimeout(this.linger);
    this.reader ??= this.startReader();
    const { position, started } = this.reader;
    return { inbox, from: laterOf(position, (await started).end) };
  }

  /** Gives the function that has the text so far of the owner's steps put into an inbox. */
  askerForText(owner: Person, inbox: Inbox): (conversationId?: string) => void {
    return this.log.bus.askerForText(personKey(owner), (delta) => inbox.push(delta), inbox.stream.signal);
  }

  /** Gives the function that has the latest report of each of the owner's calls put into an inbox. */
  askerForProgress(owner: Person, inbox: Inbox): (conversationId?: string) => void {
    const { signal } = inbox.stream;
    return this.log.bus.askerForProgress(personKey(owner), (report) => inbox.push(reported(report)), signal);
  }

  async onModuleDestroy(): Promise<void> {
    const { reader } = this;
    clearTimeout(this.linger);
    this.stopReader();
    await reader?.finished;
  }

  private join({ owner, conversationId }: Interest, inbox: Inbox): void {
    const user = personKey(owner);
    const audience: Audience = this.audiences.get(user) ?? {
      inboxes: new Map(),
      stopDeltas: this.log.bus.onDeltas(user, (delta) => this.deliver(user, delta.conversation_id, delta)),
      stopProgress: this.log.bus.onProgress(user, (report) =>
        this.deliver(user, report.conversation_id, reported(report)),
      ),
    };
    this.audiences.set(user, audience);
    audience.inboxes.set(
      conversationId,
      (audience.inboxes.get(conversationId) ?? new Set<Inbox>()).add(inbox),
    );
  }

  private leave({ owner, conversationId }: Interest, inbox: Inbox): void {
    const user = personKey(owner);
    const audience = this.audiences.get(user);
    const inboxes = audience?.inboxes.get(conversationId);
    inboxes?.delete(inbox);
    if (inboxes?.size === 0) audience?.inboxes.delete(conversationId);
    if (audience?.inboxes.size !== 0) return;
    audience.stopDeltas();
    audience.stopProgress();
    this.audiences.delete(user);
    if (this.audiences.size === 0 && this.reader)
      this.linger = setTimeout(() => this.stopReader(), LINGER_MS).unref();
  }

  private deliver(user: string, conversationId: string, arrival: Arrival): void {
    const inboxes = this.audiences.get(user)?.inboxes;
    inboxes?.get(undefined)?.forEach((inbox) => inbox.push(arrival));
    inboxes?.get(conversationId)?.forEach((inbox) => inbox.push(arrival));
  }

  private startReader(): Reader {
    const started = this.log.info();
    const reader: Reader = {
      started,
      stop: new AbortController(),
      position: LOG_START,
      finished: started.then(
        (info) => this.read(reader, info),
        () => {
          if (this.reader === reader) this.stopReader();
        },
      ),
    };
    return reader;
  }

  private stopReader(): void {
    this.reader?.stop.abort();
    this.reader = undefined;
  }

  private read(reader: Reader, { identity, end }: LogInfo): Promise<void> {
    const { signal } = reader.stop;
    reader.position = end;
    return keepRunning(this.logger, signal, async () => {
      const now = await this.log.info();
      if (signal.aborted) return;
      if (now.identity !== identity || isBefore(now.end, reader.position)) return this.dropAll();
      for await (const batch of this.log.follow({ after: reader.position, signal })) {
        if (signal.aborted) return;
        for (const entry of batch) {
          reader.position = entry.cursor;
          if ('event' in entry) this.deliver(personKey(ownerOf(entry.event)), entry.conversationId, entry);
        }
      }
    });
  }

  /** The log was replaced, so no stream's place in it means anything. */
  private dropAll(): void {
    this.stopReader();
    for (const { inboxes } of this.audiences.values()) {
      for (const group of inboxes.values()) group.forEach((inbox) => inbox.stream.abort());
    }
  }
}
