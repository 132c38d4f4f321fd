import { isUuid } from '@threadlog/events';
import { forgetHold, isAfter, isBefore, keepRunning, logText, within } from '@threadlog/log';
import type { Cursor, Unsubscribe, WakeUp } from '@threadlog/log';
import type { Ports } from './ports';
import { ownerIn } from '../core/identity';
import type { Missions } from '../missions';
import type { Journal } from './journal';
import type { Journals } from './journals';
import { RECHECK_MS } from './recheck';
import type { Roster } from './roster';
import type { Supervisor } from './supervisor';
import { WakeUpRoom } from './wake-up-room';

const RECHECK_STALE_MS = 500;
const RECHECK_FAILED_MS = 30_000;
/** The wake-up of a gate that was answered long before its expiry is cleared after this. */
const LONGEST_SLEEP_MS = 3_600_000;

/**
 * Derives work from the log. A wake-up keeps coming back until its conversation rests,
 * so a thread whose engine dies at any moment is found by another.
 */
export class Watchdog {
  /** The wake-ups being handled. A wake-up comes again if that takes long, as loading a large conversation may. */
  private readonly inHand = new Set<Cursor>();
  private readonly room: WakeUpRoom;

  constructor(
    private readonly ports: Ports,
    private readonly journals: Journals,
    private readonly supervisor: Supervisor,
    private readonly missions: Missions,
    private readonly roster: Roster,
  ) {
    this.room = new WakeUpRoom(ports.clock);
  }

  /** Until aborted. */
  takeWakeUps(signal: AbortSignal): Promise<void> {
    const { engineId, log, clock, logger } = this.ports;
    const handle = (wakeUp: WakeUp) => void this.handle(wakeUp);
    return keepRunning(logger, signal, () => log.takeWakeUps(engineId, handle, signal), clock);
  }

  answerNudges(): Unsubscribe {
    return this.ports.bus.onNudge(this.ports.engineId, (conversationId) => {
      if (isUuid(conversationId)) void this.inspect(conversationId, (journal) => this.answerNudge(journal));
    });
  }

  takeOffers(): Unsubscribe {
    return this.ports.bus.onOffer(this.ports.engineId, (conversationId) => {
      if (isUuid(conversationId) && !this.supervisor.waitsForSlot(conversationId))
        void this.inspect(conversationId, (journal) => this.answerOffer(journal));
    });
  }

  private async handle(wakeUp: WakeUp): Promise<void> {
    const { conversationId, cursor } = wakeUp;
    if (this.inHand.has(cursor)) return;
    if (this.supervisor.isPutOff(wakeUp)) return this.supervisor.watchAgain(wakeUp, false);
    const look = async () => {
      const succeeded = await this.inspect(conversationId, (journal) => this.watch(journal, wakeUp));
      if (!succeeded) wakeUp.comeBackIn(this.ports.log.isConnected ? RECHECK_FAILED_MS : RECHECK_MS);
    };
    this.inHand.add(cursor);
    // A conversation whose loop runs here is in memory anyway.
    await (this.supervisor.loopOf(conversationId) ? look() : this.room.lookInto(wakeUp, look));
    this.inHand.delete(cursor);
  }

  private async inspect(conversationId: string, work: (journal: Journal) => Promise<void>): Promise<boolean> {
    try {
      await this.journals.use(conversationId, work);
      return true;
    } catch (error) {
      if (!this.supervisor.isDraining)
        this.ports.logger.error({ conversation_id: conversationId }, logText(error));
      return false;
    }
  }

  private async answerNudge(journal: Journal): Promise<void> {
    await journal.refresh();
    // Passing a nudge on could send it round in a circle.
    if (journal.state.thread?.owner === this.ports.engineId) await this.supervisor.attend(journal);
  }

  private async answerOffer(journal: Journal): Promise<void> {
    await journal.refresh();
    // As with a nudge, it is not passed on.
    if (!this.roster.leavesConversation(journal.state)) await this.supervisor.attend(journal);
  }

  private async watch(journal: Journal, wakeUp: WakeUp): Promise<void> {
    const { conversationId } = journal;
    const need = () => this.roster.needOf(journal.state);
    // The last wake-up stands for all before it, so a long queue costs no more to watch than one message.
    const isSuperseded = () => isAfter(journal.lastWakeUp, wakeUp.cursor);
    // A state that includes the waking event and rests is enough: later work has its own wake-up.
    await journal.refresh(wakeUp.cursor);
    if (!isSuperseded() && need().kind !== 'nothing') {
      if (!wakeUp.isFirstDelivery) await journal.refresh();
      await this.supervisor.attend(journal);
      // Most turns are short, and waiting for one saves its wake-up a second delivery.
      // Nothing else bounds the loops that have no slot.
      const loop = this.supervisor.loopOf(conversationId);
      if (loop && (wakeUp.isFirstDelivery || !loop.hasSlot))
        await within(this.ports.clock, RECHECK_MS, loop.ended);
    }

    // A new leader may answer with an older event, and such a state says nothing about this wake-up.
    if (isBefore(journal.position.cursor, wakeUp.cursor)) return wakeUp.comeBackIn(RECHECK_STALE_MS);
    if (journal.state.erased) {
      await this.missions.store.delete(ownerIn(journal.state), conversationId);
      await forgetHold(this.ports.log.state, conversationId);
    }
    const left = need();
    if (left.kind === 'nothing' || isSuperseded()) wakeUp.done();
    else if (left.kind === 'time')
      wakeUp.comeBackIn(Math.min(left.until - this.ports.clock.now(), LONGEST_SLEEP_MS));
    else if (left.kind === 'watching') wakeUp.comeBackIn(RECHECK_MS);
    else this.supervisor.watchAgain(wakeUp, journal.state.thread?.owner !== undefined);
  }
}
