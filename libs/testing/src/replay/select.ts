import { eventsBetween, LOG_START, retryThroughOutage } from '@threadlog/log';
import type { Log } from '@threadlog/log';
import { ADMIN_USER, isCopy, isKnownEvent } from '@threadlog/events';
import type { ThreadlogEvent } from '@threadlog/events';
import { decisiveRating, ratingsAfter } from '@threadlog/turn';
import type { Rating } from '@threadlog/turn';
import type { WrittenCase } from './case-format';

export interface TurnFilter {
  conversationId?: string;
  agent?: string;
  /** That of the engine that began a turn. */
  release?: string;
  userId?: string;
  /** An empty one stands for no tenant. */
  tenant?: string;
  /** In milliseconds. These bound the time at which a turn began. */
  since?: number;
  until?: number;
  hasNegativeFeedback?: boolean;
  /** Only the newest so many. */
  limit?: number;
}

export interface Selection {
  /** By conversation, the ids of its chosen turns. */
  turns: Map<string, Set<string>>;
  count: number;
  /** Conversations from a v1 database. v1 kept no arguments, so its turns cannot be compared. */
  v1Conversations: number;
}

/** Reads the log once, and keeps only ids. */
export async function selectTurns(
  log: Log,
  filter: TurnFilter,
  { signal, onProgress }: { signal: AbortSignal; onProgress: (done: number, total: number) => void },
): Promise<Selection> {
  const { conversationId } = filter;
  const last = conversationId ? (await log.lastEntry(conversationId))?.cursor : (await log.info()).end;
  if (last === undefined) throw new Error(`The log has no conversation ${conversationId}.`);
  const selector = new Selector(filter);
  let readUpTo = LOG_START;
  await retryThroughOutage(async () => {
    for await (const entry of log.between(readUpTo, last, conversationId)) {
      if (signal.aborted) break;
      if ('event' in entry && isKnownEvent(entry.event)) selector.add(entry.event);
      readUpTo = entry.cursor;
      onProgress(eventsBetween(LOG_START, readUpTo), eventsBetween(LOG_START, last));
    }
  });
  return selector.selection();
}

/** Turns are keyed by conversation too, since a recorder chooses its own ids. */
class Selector {
  private readonly started = new Set<string>();
  /** Oldest first. */
  private readonly completed: string[] = [];
  private readonly ratings = new Map<string, Rating[]>();
  /** The turns that a fork has copied. Unless someone has rated them there, they would repeat their originals. */
  private readonly copies = new Set<string>();
  private v1Conversations = 0;

  constructor(private readonly filter: TurnFilter) {}

  add(event: ThreadlogEvent): void {
    if (!isOfWantedOwner(this.filter, event.userid, event.tenant)) return;
    const isRating = event.type === 'FeedbackGiven' || event.type === 'FeedbackWithdrawn';
    const key = `${event.subject} ${isRating ? event.data.turn_id : event.turnid}`;
    switch (event.type) {
      case 'ConversationStarted':
        if (event.data.v1) this.v1Conversations++;
        return;
      case 'ThreadStarted':
        if (!event.data.by_person && hasWantedStart(this.filter, { ...event.data, time: event.time }))
          this.started.add(key);
        return;
      case 'ThreadCompleted':
        if (!this.started.delete(key)) return;
        this.completed.push(key);
        if (isCopy(event) && !this.filter.conversationId) this.copies.add(key);
        return;
      case 'ThreadFailed':
      case 'ThreadStopped':
        this.started.delete(key);
        return;
      case 'FeedbackGiven':
      case 'FeedbackWithdrawn':
        this.ratings.set(key, ratingsAfter(this.ratings.get(key), event));
    }
  }

  selection(): Selection {
    const { hasNegativeFeedback, limit = Infinity } = this.filter;
    const isWanted = (key: string) => {
      const rating = decisiveRating(this.ratings.get(key));
      return hasNegativeFeedback ? rating?.score === -1 : rating !== undefined || !this.copies.has(key);
    };
    const chosen = this.completed.filter(isWanted).slice(-limit);
    const turns: Selection['turns'] = new Map();
    for (const key of chosen) {
      const [conversationId = '', turnId = ''] = key.split(' ');
      turns.set(conversationId, (turns.get(conversationId) ?? new Set<string>()).add(turnId));
    }
    return { turns, count: chosen.length, v1Conversations: this.v1Conversations };
  }
}

function isOfWantedOwner(filter: TurnFilter, userId: string, tenant = ''): boolean {
  const { userId: wantedUser = userId, tenant: wantedTenant = tenant } = filter;
  return userId === wantedUser && tenant === wantedTenant;
}

/** A turn with no time is outside any bounds. */
function hasWantedStart(filter: TurnFilter, start: { agent?: string; release?: string; time?: string }) {
  const { agent = start.agent, release = start.release, since, until } = filter;
  const began = Date.parse(start.time ?? '');
  const isInTime = (since === undefined || began >= since) && (until === undefined || began < until);
  return start.agent === agent && start.release === release && isInTime;
}

/** By all of the filter but its `limit`. */
export function isWantedCase(filter: TurnFilter, { ctx = {}, feedback, ...start }: WrittenCase): boolean {
  const { conversationId = ctx.conversationId, hasNegativeFeedback } = filter;
  return (
    ctx.conversationId === conversationId &&
    isOfWantedOwner(filter, ctx.userId ?? ADMIN_USER, ctx.tenant) &&
    hasWantedStart(filter, start) &&
    (!hasNegativeFeedback || feedback?.score === -1)
  );
}
