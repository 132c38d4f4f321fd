import { logText } from '@threadlog/log';
import type { Cursor, WakeUp } from '@threadlog/log';
import { ConversationRunner } from './conversation-runner';
import type { RunnerParts } from './conversation-runner';
import { drainRunners } from './drain';
import type { Journal } from './journal';
import type { Journals } from './journals';
import { RECHECK_MS, recheckOfRunning, recheckOfWaiting } from './recheck';

/** What ended a conversation's loop before it had come to rest. */
interface Breakdown {
  error: unknown;
}

/** A conversation that this engine runs, or that waits for a slot or a provider. One that waits has no journal and no runner. */
interface Attended {
  running?: { runner: ConversationRunner; ended: Promise<void> };
  /** How far it had been read when it began to wait. */
  cursor?: Cursor;
  /** Its wake-up, if that was sent away for the time of a wait. */
  putOff?: WakeUp;
  onRest?: ((breakdown?: Breakdown) => void)[];
}

/** Sees to it that a conversation with work has one live engine on it: its owner if that answers, or else this one, if it has the agent. */
export class Supervisor {
  private readonly attended = new Map<string, Attended>();
  isDraining = false;

  constructor(
    private readonly journals: Journals,
    private readonly parts: RunnerParts,
  ) {
    parts.slots.onGrant = (conversationId) => this.goOn(conversationId);
    parts.waits.onTurn = (conversationId) => this.goOn(conversationId);
  }

  /** Resolves when this engine has done what it can for now; undefined if it is not working on the conversation. */
  rested(conversationId: string): Promise<Breakdown | undefined> | undefined {
    const attended = this.attended.get(conversationId);
    if (!attended) return undefined;
    return new Promise((resolve) => {
      attended.onRest = [...(attended.onRest ?? []), resolve];
    });
  }

  /** While a conversation's loop runs here: when that ends or begins to wait, and whether it has a slot. */
  loopOf(conversationId: string): { ended: Promise<void>; hasSlot: boolean } | undefined {
    const running = this.attended.get(conversationId)?.running;
    return running && { ended: running.ended, hasSlot: this.parts.slots.holds(conversationId) };
  }

  waitsForSlot(conversationId: string): boolean {
    return this.parts.slots.isWaiting(conversationId);
  }

  /** Whether this very wake-up has been looked at, and its conversation still waits. */
  isPutOff({ conversationId, cursor }: WakeUp): boolean {
    return this.attended.get(conversationId)?.putOff?.cursor === cursor;
  }

  /** For the wake-up of a conversation that has work left. `isOwned` says that some engine has its thread. */
  watchAgain(wakeUp: WakeUp, isOwned: boolean): void {
    const { slots, waits } = this.parts;
    const { conversationId } = wakeUp;
    const attended = this.attended.get(conversationId);
    const isWaiting = slots.isWaiting(conversationId) || (waits.has(conversationId) && !attended?.running);
    if (attended && isWaiting) attended.putOff = wakeUp;
    const isUnderWay = !isWaiting && (isOwned || attended !== undefined);
    wakeUp.comeBackIn(
      isUnderWay ? recheckOfRunning(slots.load.running) : recheckOfWaiting(slots.waitingCount + waits.size),
    );
  }

  async attend(journal: Journal): Promise<void> {
    const { conversationId } = journal;
    const { engineId, peers, roster } = this.parts;
    const owner = journal.state.thread?.owner;
    const needsEngine = roster.needOf(journal.state).kind === 'engine';
    const isOthers = owner !== undefined && owner !== engineId;
    const silentEngine = needsEngine && isOthers ? owner : undefined;
    const isInOtherHands = silentEngine && !(await peers.ignoresNudge(silentEngine, conversationId));
    const mayBeLeft = needsEngine && !isInOtherHands && roster.leavesConversation(journal.state);
    const isLeft = mayBeLeft && (await roster.passOn(journal.state));

    const { running } = this.attended.get(conversationId) ?? {};
    if (running) return isInOtherHands ? undefined : running.runner.attend(silentEngine);
    if (isInOtherHands || isLeft || !needsEngine || this.isDraining) this.dismiss(conversationId);
    else this.run(journal, silentEngine);
  }

  /** Lets running tools finish, and hands every thread to the other engines. Returns how many results it had to drop. */
  drain(drainMs?: number): Promise<number> {
    this.isDraining = true;
    const running = [...this.attended.values()].flatMap(({ running }) => running ?? []);
    for (const conversationId of this.attended.keys()) this.dismiss(conversationId);
    return drainRunners(running, drainMs, this.parts);
  }

  private run(journal: Journal, silentEngine?: string): void {
    const { conversationId } = journal;
    const { slots, waits } = this.parts;
    const attended = this.attended.get(conversationId) ?? {};
    this.attended.set(conversationId, attended);
    const runner = new ConversationRunner(journal, this.parts, silentEngine);
    // Set before the loop begins, since that may be given a slot at once.
    attended.running = { runner, ended: Promise.resolve() };
    attended.running.ended = this.journals.use(conversationId, async () => {
      try {
        const isToWait = (await runner.run()) === 'waits' && !this.isDraining;
        [attended.running, attended.cursor] = [undefined, journal.position.cursor];
        if (!isToWait) return this.letRest(journal);
        if (slots.isWaiting(conversationId)) return;
        // Its slot or its turn may have come since the loop ended.
        if (slots.holds(conversationId) || (waits.has(conversationId) && !runner.waitsForModels))
          this.goOn(conversationId);
        else if (!waits.has(conversationId)) this.dismiss(conversationId);
      } catch (error) {
        attended.running = undefined;
        this.breakDown(conversationId, error);
      }
    });
  }

  /** The next message in its queue may be for an agent that only others have. */
  private letRest({ conversationId, state }: Journal): void {
    this.dismiss(conversationId);
    const { roster } = this.parts;
    if (!state.thread && roster.leavesConversation(state)) void roster.passOn(state);
  }

  /** The conversation has been given a slot, or its turn at a model. After a wait, another engine may have it, or a frozen one be back. */
  private goOn(conversationId: string): void {
    const attended = this.attended.get(conversationId);
    if (!attended) return;
    this.recallWakeUp(attended);
    if (attended.running) return attended.running.runner.attend();
    this.journals
      .use(conversationId, async (journal) => {
        await journal.refresh(attended.cursor);
        await this.attend(journal);
      })
      .catch((error: unknown) => this.breakDown(conversationId, error));
  }

  /** Should this engine die or stop from now on, the conversation must be found soon. */
  private recallWakeUp(attended: Attended): void {
    attended.putOff?.comeBackIn(RECHECK_MS);
    attended.putOff = undefined;
  }

  private breakDown(conversationId: string, error: unknown): void {
    this.parts.logger.error({ conversation_id: conversationId }, logText(error));
    this.dismiss(conversationId, { error });
  }

  /** Forgets a conversation, unless its loop runs. */
  private dismiss(conversationId: string, breakdown?: Breakdown): void {
    const attended = this.attended.get(conversationId);
    if (!attended || attended.running) return;
    this.attended.delete(conversationId);
    this.recallWakeUp(attended);
    this.parts.slots.leave(conversationId);
    this.parts.waits.leave(conversationId);
    for (const resolve of attended.onRest ?? []) resolve(breakdown);
  }
}
