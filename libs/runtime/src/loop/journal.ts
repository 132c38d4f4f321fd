import { Mutex } from 'async-mutex';
import {
  forgetHold,
  isBefore,
  LOG_START,
  positionOf,
  readSettled,
  START,
  UNTIL_CLOSED,
} from '@threadlog/log';
import type { Cursor, Position, StoredEvent } from '@threadlog/log';
import { isKnownEvent, wakesEngine } from '@threadlog/events';
import type { Draft } from '@threadlog/events';
import type { Ports } from './ports';
import { withOldTurnsReleased } from '../core/context/released';
import { evolve } from '../core/evolve';
import { footprintOf } from '../core/footprint';
import type { Footprint } from '../core/footprint';
import { isApproval, newConversation } from '../core/state';
import type { Conversation } from '../core/state';
import type { LimitWaiter } from './limit-waiter';

/** After an append this slow the process may have been frozen, and others may have written since. */
const SLOW_APPEND_MS = 1000;

const letsToolRun = ({ type, data }: Draft) =>
  type === 'ActionStarted' ||
  type === 'ToolStepStarted' ||
  (type === 'GateResolved' && isApproval(data.resolution));

const NO_FOOTPRINT: Footprint = { bytes: 0, fileBytes: 0 };

type Decide = (state: Conversation) => Draft | undefined;

/** One conversation's state, folded from the log, and the only way for this engine to add to it. */
export class Journal {
  state: Conversation;
  position: Position = START;
  /** Of the last event behind `state` that has a wake-up. */
  lastWakeUp = LOG_START;
  hasTakenMessage = false;
  onChange?: () => void;
  /** Measured as each thread ends. */
  private ofPast = NO_FOOTPRINT;
  /** The size of the events since then. */
  private laterBytes = 0;
  private readonly turn = new Mutex();
  /** When `position` was last moved. */
  private movedAt = 0;
  /** The log's count of losses when `state` was read. */
  private lossCount: number;
  /** The log's count of doubts when the open turns were last known to be held, or to need no hold. */
  private clearedAtDoubts?: number;

  constructor(
    private readonly ports: Pick<Ports, 'engineId' | 'agents' | 'log' | 'clock' | 'metrics'>,
    private readonly limits: LimitWaiter,
    readonly conversationId: string,
  ) {
    this.state = newConversation(conversationId);
    this.lossCount = ports.log.losses.count;
  }

  get footprint(): Footprint {
    return { ...this.ofPast, bytes: this.ofPast.bytes + this.laterBytes };
  }

  /** Starts from a state that was folded elsewhere, from the events up to `position`. */
  startFrom(state: Conversation, position: Position): void {
    this.state = state;
    this.position = position;
  }

  /** Reads what others have appended, unless the state already includes the event at `cursor`. */
  async refresh(cursor?: Cursor): Promise<void> {
    const lacksIt = () => cursor === undefined || isBefore(this.position.cursor, cursor) || this.isUnusable();
    if (!lacksIt()) return;
    await this.turn.runExclusive(async () => {
      if (lacksIt()) await this.catchUp();
    });
  }

  /** Reads the conversation again, for the turns that `state` has released. They stay until the thread ends. */
  recall(): Promise<Conversation> {
    return this.turn.runExclusive(async () => {
      if (this.state.released) await this.catchUp({ whole: true });
      return this.state;
    });
  }

  /** Appends what `decide` gives, and asks it again whenever another writer was first. Returns what was appended. */
  commit(decide: Decide): Promise<Draft | undefined> {
    return this.limits.retry(() => this.commitOrRefuse(decide));
  }

  /** As `commit`, but it throws when the log is full. For a caller who is waiting, and can ask again. */
  commitOrRefuse(decide: Decide): Promise<Draft | undefined> {
    return this.turn.runExclusive(async () => {
      for (;;) {
        while (this.isUnusable()) await this.catchUp();
        const { conversationId, state, position: after } = this;
        const draft = decide(state);
        const { owner } = state;
        if (!draft || !owner) return undefined;
        const { doubts } = this.ports.log.losses;
        if (!state.thread && state.queue.isEmpty()) this.clearedAtDoubts = doubts;
        if (letsToolRun(draft) && this.clearedAtDoubts !== doubts) {
          // If this appends a hold, the guard refuses the draft.
          await this.ports.log.losses.holdIfLost(conversationId);
          this.clearedAtDoubts = doubts;
          continue;
        }
        const began = this.ports.clock.elapsed();
        const stored = await this.ports.log.append({
          conversationId,
          ...owner,
          after,
          draft,
          source: 'engine',
          engineId: this.ports.engineId,
          ...UNTIL_CLOSED,
        });
        if (stored === 'conflict') {
          this.ports.metrics.conflicted();
          await this.catchUp();
          continue;
        }
        this.ports.metrics.appended();
        this.hasTakenMessage ||= draft.type === 'MessageReceived';
        this.moveTo(stored);
        if (this.state.past.size !== state.past.size) this.releaseOldTurns();
        this.onChange?.();
        // What this misses, `threadlog held` clears.
        if (!state.heldTurns.isEmpty() && this.state.heldTurns.isEmpty())
          forgetHold(this.ports.log.state, conversationId).catch(() => {});
        // The append has succeeded, so a limit that refuses this read must not make the caller try it again.
        if (this.ports.clock.elapsed() - began > SLOW_APPEND_MS)
          await this.limits.retry(() => this.catchUp());
        return draft;
      }
    });
  }

  /** Whether `state` may hold events that the log has lost, or lacks turns that an event has changed. */
  private isUnusable(): boolean {
    const { losses } = this.ports.log;
    return losses.isInDoubt || losses.count !== this.lossCount || this.state.released?.isOutdated === true;
  }

  private async catchUp({ whole = false } = {}): Promise<void> {
    const { losses } = this.ports.log;
    await losses.whenChecked();
    const { count } = losses;
    const hasLost = count !== this.lossCount;
    const head = await (hasLost
      ? this.ports.log.head(this.conversationId, UNTIL_CLOSED)
      : this.settledHead());
    if (head && !hasLost && this.isAheadOf(head)) await losses.report(this.movedAt);
    const startsOver = whole || hasLost || this.isAheadOf(head) || this.state.released?.isOutdated;
    const events = head
      ? await this.ports.log.readUpTo(head, startsOver ? START : this.position, UNTIL_CLOSED)
      : [];
    if (startsOver) {
      this.state = newConversation(this.conversationId);
      this.position = START;
      [this.ofPast, this.laterBytes] = [NO_FOOTPRINT, 0];
      this.lastWakeUp = LOG_START;
    }
    this.lossCount = count;
    if (events.length > 0) this.clearedAtDoubts = undefined;
    const { past } = this.state;
    for (const stored of events) this.moveTo(stored);
    if (whole) this.ofPast = footprintOf(this.state);
    else if (this.state.past.size !== past.size) this.releaseOldTurns();
    this.onChange?.();
  }

  /** A new leader may answer with an older event for a moment. Believing it would abort the thread's tools. */
  private settledHead(): Promise<StoredEvent | undefined> {
    const read = () => this.ports.log.head(this.conversationId, UNTIL_CLOSED);
    return readSettled(this.ports.clock, read, (head) => this.isAheadOf(head));
  }

  private isAheadOf(head: StoredEvent | undefined): boolean {
    return isBefore(head?.cursor ?? LOG_START, this.position.cursor);
  }

  private releaseOldTurns(): void {
    this.state = withOldTurnsReleased(this.state, this.ports.agents.contextUses(this.state));
    this.ofPast = footprintOf(this.state);
  }

  private moveTo(stored: StoredEvent): void {
    const { past } = this.state;
    this.state = evolve(this.state, stored.event);
    if (this.state.past.size !== past.size) this.laterBytes = 0;
    else this.laterBytes += stored.bytes;
    this.position = positionOf(stored);
    this.movedAt = this.ports.clock.now();
    if (isKnownEvent(stored.event) && wakesEngine(stored.event)) this.lastWakeUp = stored.cursor;
  }
}
