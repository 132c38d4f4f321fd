import { delay } from 'es-toolkit/promise';
import type { Shape } from '@threadlog/api';
import type { ConversationState, GatewayClient } from '@threadlog/api/client';
import type { CallProgress } from '@threadlog/events';
import { statusOf } from '../health/words';
import { Observable } from '../ui/observable';
import { advanceDrafts, draftsBeyond } from './drafts';
import type { ShownText } from './drafts';
import { hasEnded, joinNewest } from './turns';

export interface Snapshot {
  /** With every turn loaded so far. Its `next_cursor` leads to older ones. */
  state?: ConversationState;
  /** When the read of it began. */
  readAt?: number;
  drafts: ShownText[];
  progress: CallProgress[];
  /** It was erased, is another user's, or never was. */
  gone: boolean;
  /** Why the last read failed. */
  trouble?: Error;
}

const NOTHING_YET: Snapshot = { drafts: [], progress: [], gone: false };

const PAGE = 20;
const LONGEST_PAGE = 1000;
/** The open turn, and the one before to join on. */
const FEWEST = 2;
const BETWEEN_READS_MS = 80;
const BETWEEN_TRIES_MS = 1500;
const BETWEEN_DRAWS_MS = 40;
/** A connection can die without a word, so a quiet stream is checked against the state this often. */
const QUIET_MS = 10_000;

/**
 * One conversation, kept current. Turns come only from the state route, and an update merely causes
 * a new read of the newest, so a live turn cannot differ from the same turn after a reload.
 */
export class LiveConversation {
  readonly drawn = new Observable(NOTHING_YET);
  private current = NOTHING_YET;
  private drawTimer?: ReturnType<typeof setTimeout>;
  /** The newest version that the stream has told of. */
  private head = 0;
  /** Counts the changes to turns that had ended. */
  private pastChanges = 0;
  /** How many of them the turns held reflect. */
  private pastChangesRead = 0;
  private wake = () => {};

  constructor(
    private readonly client: Pick<GatewayClient, 'state' | 'updates'>,
    private readonly id: string,
  ) {}

  /** Reads, then follows until aborted. */
  async run(signal: AbortSignal): Promise<void> {
    signal.addEventListener('abort', () => this.wake());
    let stream: AbortController | undefined;
    let wasQuiet = false;
    while (!signal.aborted && !this.current.gone) {
      try {
        const state = await this.readNewest(signal);
        if (!state) return;
        const hasMissedUpdates = wasQuiet && this.head < state.stream_cursor;
        if (!stream || hasMissedUpdates) {
          stream?.abort();
          stream = new AbortController();
          void this.follow(state.stream_cursor, AbortSignal.any([signal, stream.signal]));
        }
        await delay(BETWEEN_READS_MS);
        wasQuiet = await this.staysQuiet(state, signal);
      } catch (error) {
        if (!signal.aborted) this.fail(error);
        await delay(BETWEEN_TRIES_MS);
      }
    }
  }

  readonly loadOlder = async (limit = PAGE): Promise<void> => {
    const cursor = this.current.state?.next_cursor;
    if (!cursor) return;
    const { turns, next_cursor } = await this.client.state(this.id, { cursor, limit });
    const { state } = this.current;
    if (state?.next_cursor !== cursor) return;
    this.update({ state: { ...state, turns: [...turns, ...state.turns], next_cursor } });
    this.draw();
  };

  private async readNewest(signal: AbortSignal): Promise<ConversationState | undefined> {
    const { pastChanges } = this;
    const readAt = Date.now();
    const held = this.current.state?.turns.length ?? 0;
    const joins = held > 0 && this.pastChangesRead === pastChanges;
    let state = joins ? this.joined(await this.client.state(this.id, { limit: FEWEST })) : undefined;
    if (!state) {
      // As many as are held, so that a change to an old turn does not take it from its reader.
      const limit = joins ? PAGE : Math.min(Math.max(held + 1, PAGE), LONGEST_PAGE);
      const page = await this.client.state(this.id, { limit });
      state = (joins && this.joined(page)) || page;
    }
    if (signal.aborted || this.current.gone) return undefined;
    this.pastChangesRead = pastChanges;
    const ended = new Set(state.turns.filter(hasEnded).map((turn) => turn.id));
    const drafts = this.current.drafts.filter((draft) => !ended.has(draft.turn_id));
    const progress = this.current.progress.filter((report) => !ended.has(report.turn_id));
    this.update({
      state,
      readAt,
      drafts: draftsBeyond(drafts, state.stream_cursor),
      progress,
      trouble: undefined,
    });
    return state;
  }

  private joined(page: ConversationState): ConversationState | undefined {
    const held = this.current.state;
    const turns = held && joinNewest(held.turns, page.turns);
    return turns && { ...page, turns, next_cursor: held.next_cursor };
  }

  /** Waits until there is something to read, and gives false; or until a long time has passed without. */
  private async staysQuiet(state: ConversationState, signal: AbortSignal): Promise<boolean> {
    const isCurrent = () => this.head <= state.stream_cursor && this.pastChangesRead === this.pastChanges;
    const deadline = performance.now() + QUIET_MS;
    while (isCurrent() && !signal.aborted) {
      const left = deadline - performance.now();
      if (left <= 0) return true;
      await Promise.race([delay(left), new Promise<void>((resolve) => (this.wake = resolve))]);
    }
    return false;
  }

  /**
   * A later stream goes on from where the last one was, so that it tells of any change to turns that had ended.
   * It brings the text so far of each step again.
   */
  private async follow(version: number, signal: AbortSignal): Promise<void> {
    this.head ||= version;
    const after = this.head;
    try {
      for await (const update of this.client.updates(this.id, { after, signal })) this.take(update);
    } catch (error) {
      this.fail(error);
    }
  }

  private take(update: Shape<'UpdateFrame'>): void {
    if (update.type === 'erased') return this.forget();
    if (update.type === 'progress') {
      const others = this.current.progress.filter(({ call_id }) => call_id !== update.call_id);
      return this.update({ progress: [...others, update] });
    }
    const version = this.current.state?.stream_cursor ?? 0;
    this.update({ drafts: draftsBeyond(advanceDrafts(this.current.drafts, update), version) });
    if (update.type === 'delta') return;
    if (update.reaches_back) this.pastChanges++;
    this.head = update.version;
    this.wake();
  }

  private fail(error: unknown): void {
    const status = statusOf(error);
    if (status === 400 || status === 404) this.forget();
    else this.update({ trouble: error as Error });
  }

  private forget(): void {
    this.update({ gone: true, state: undefined, drafts: [], progress: [], trouble: undefined });
  }

  /** Text arrives in many small pieces, and each drawing parses its Markdown anew. */
  private update(change: Partial<Snapshot>): void {
    this.current = { ...this.current, ...change };
    this.drawTimer ??= setTimeout(() => this.draw(), BETWEEN_DRAWS_MS);
  }

  private draw(): void {
    clearTimeout(this.drawTimer);
    this.drawTimer = undefined;
    this.drawn.set(this.current);
  }
}
