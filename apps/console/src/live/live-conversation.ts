import type { ConversationState, GatewayClient, LiveItem } from '@threadlog/client';
import { statusOf } from '../shell/session';
import { advanceDrafts, draftsBeyond } from './drafts';
import type { Draft } from './drafts';
import { hasEnded, joinNewest } from './turns';

export interface Snapshot {
  /** With every turn loaded so far. Its `next_cursor` leads to older ones. */
  state?: ConversationState;
  drafts: Draft[];
  offline: boolean;
  /** It was erased, is another user's, or never was. */
  gone: boolean;
  /** Why the last read failed. */
  trouble?: Error;
}

const PAGE = 20;
/** The open turn, and the one before to join on. */
const FEWEST = 2;
const BETWEEN_READS_MS = 80;
const BETWEEN_TRIES_MS = 1500;
const BETWEEN_DRAWS_MS = 40;

const pause = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * One conversation, kept current. Turns come only from the state route, and an event merely causes
 * a new read of the newest, so a live turn cannot differ from the same turn after a reload.
 */
export class LiveConversation {
  private current: Snapshot = { drafts: [], offline: false, gone: false };
  private drawn = this.current;
  private readonly listeners = new Set<() => void>();
  private drawTimer?: ReturnType<typeof setTimeout>;
  /** The newest version that the stream has told of. */
  private head = 0;
  /** The version of the last event that changed turns which had ended. */
  private pastChangedAt = 0;
  /** The last such event that the turns held reflect. */
  private pastReadAt = 0;
  private wake = () => {};

  constructor(
    private readonly client: Pick<GatewayClient, 'state' | 'live'>,
    private readonly id: string,
  ) {}

  readonly snapshot = () => this.drawn;

  readonly subscribe = (listener: () => void) => {
    this.listeners.add(listener);
    return () => void this.listeners.delete(listener);
  };

  /** Reads, then follows until aborted. */
  async run(signal: AbortSignal): Promise<void> {
    signal.addEventListener('abort', () => this.wake());
    let isFollowing = false;
    while (!signal.aborted && !this.current.gone) {
      try {
        const state = await this.readNewest(signal);
        if (!state) return;
        if (!isFollowing) void this.follow(state.stream_cursor, signal);
        isFollowing = true;
        await pause(BETWEEN_READS_MS);
        while (this.isCurrent(state) && !signal.aborted) {
          await new Promise<void>((resolve) => (this.wake = resolve));
        }
      } catch (error) {
        this.fail(error);
        await pause(BETWEEN_TRIES_MS);
      }
    }
  }

  readonly loadOlder = async (): Promise<void> => {
    const cursor = this.current.state?.next_cursor;
    if (!cursor) return;
    const { turns, next_cursor } = await this.client.state(this.id, { cursor, limit: PAGE });
    const { state } = this.current;
    if (state?.next_cursor !== cursor) return;
    this.update({ state: { ...state, turns: [...turns, ...state.turns], next_cursor } });
    this.draw();
  };

  private async readNewest(signal: AbortSignal): Promise<ConversationState | undefined> {
    const { pastChangedAt } = this;
    const joins = this.current.state !== undefined && this.pastReadAt === pastChangedAt;
    let state = joins ? this.joined(await this.client.state(this.id, { limit: FEWEST })) : undefined;
    if (!state) {
      const page = await this.client.state(this.id, { limit: PAGE });
      state = (joins && this.joined(page)) || page;
    }
    if (signal.aborted || this.current.gone) return undefined;
    this.pastReadAt = pastChangedAt;
    const ended = new Set(state.turns.filter(hasEnded).map((turn) => turn.id));
    const drafts = this.current.drafts.filter((draft) => !ended.has(draft.turn_id));
    this.update({ state, drafts: draftsBeyond(drafts, state.stream_cursor), trouble: undefined });
    return state;
  }

  private joined(page: ConversationState): ConversationState | undefined {
    const held = this.current.state;
    const turns = held && joinNewest(held.turns, page.turns);
    return turns && { ...page, turns, next_cursor: held.next_cursor };
  }

  private isCurrent(state: ConversationState): boolean {
    return this.head <= state.stream_cursor && this.pastReadAt === this.pastChangedAt;
  }

  private async follow(after: number, signal: AbortSignal): Promise<void> {
    const onConnection = (online: boolean) => this.update({ offline: !online });
    try {
      for await (const item of this.client.live(this.id, { after, signal, onConnection })) this.take(item);
    } catch (error) {
      this.fail(error);
    }
  }

  private take(item: LiveItem): void {
    const version = this.current.state?.stream_cursor ?? 0;
    this.update({ drafts: draftsBeyond(advanceDrafts(this.current.drafts, item), version) });
    if ('delta' in item) return;
    const { event } = item;
    if (event.type === 'ConversationErased') return this.forget();
    const isEdit = event.type === 'MessageReceived' && event.data.replaces !== undefined;
    if (isEdit || event.type === 'ToolExecutionsRemoved' || event.type === 'StepsRemoved')
      this.pastChangedAt = event.version;
    this.head = event.version;
    this.wake();
  }

  private fail(error: unknown): void {
    const status = statusOf(error);
    if (status === 400 || status === 404) this.forget();
    else this.update({ trouble: error as Error });
  }

  private forget(): void {
    this.update({ gone: true, state: undefined, drafts: [], offline: false, trouble: undefined });
  }

  /** Text arrives in many small pieces, and each drawing parses its Markdown anew. */
  private update(change: Partial<Snapshot>): void {
    this.current = { ...this.current, ...change };
    this.drawTimer ??= setTimeout(() => this.draw(), BETWEEN_DRAWS_MS);
  }

  private draw(): void {
    clearTimeout(this.drawTimer);
    this.drawTimer = undefined;
    this.drawn = this.current;
    for (const listener of this.listeners) listener();
  }
}
