import { sleep } from '@threadlog/log';
import type { Ports } from './ports';

/** Long enough for an engine to reconnect after NATS comes back, or to finish a pause for garbage collection. */
const SILENCE_MS = 3000;
/** For an engine that was found silent a moment ago, and whose other threads are now being taken over. */
const FURTHER_SILENCE_MS = 250;
const A_MOMENT_MS = 5000;
const ASK_EVERY_MS = 250;
/** An answer counts however late it comes. This only frees the request. */
const ANSWER_WAIT_MS = 10_000;

/** Finds out whether another engine has fallen silent. */
export class Peers {
  private readonly inquiries = new Map<string, Promise<boolean>>();
  /** When each engine was last found silent. */
  private readonly foundSilent = new Map<string, number>();
  private isStopping = false;

  constructor(private readonly ports: Pick<Ports, 'log' | 'bus' | 'clock'>) {}

  /** Asks a conversation's owner to look at it, and says whether that engine is silent. */
  async ignoresNudge(engineId: string, conversationId: string): Promise<boolean> {
    if (!(await this.ports.bus.nudge(engineId, conversationId, ASK_EVERY_MS))) return this.isSilent(engineId);
    this.foundSilent.delete(engineId);
    return false;
  }

  /** All who ask about one engine at a time share the answer. */
  isSilent(engineId: string): Promise<boolean> {
    const inquiry =
      this.inquiries.get(engineId) ?? this.inquire(engineId).finally(() => this.inquiries.delete(engineId));
    this.inquiries.set(engineId, inquiry);
    return inquiry;
  }

  stop(): void {
    this.isStopping = true;
  }

  /**
   * Silence proves nothing while this engine is the one that is slow, cut off or frozen. So each nudge is followed
   * by a request to the log. Its answer shows that the nudge went out, and that all earlier answers have come in.
   * Silence is counted from one such answer to the start of a later request, and anew when one fails.
   */
  private async inquire(engineId: string): Promise<boolean> {
    let hasAnswered = false;
    let silentSince: number | undefined;
    while (!this.isStopping) {
      const asked = this.ports.clock.elapsed();
      this.ports.bus.nudge(engineId, '', ANSWER_WAIT_MS).then(
        (answered) => (hasAnswered ||= answered),
        () => {},
      );
      const isLinkSound = await this.reachesLog();
      if (hasAnswered || !isLinkSound) this.foundSilent.delete(engineId);
      if (hasAnswered) return false;
      silentSince = isLinkSound ? (silentSince ?? this.ports.clock.elapsed()) : undefined;
      const needed = this.wasJustSilent(engineId) ? FURTHER_SILENCE_MS : SILENCE_MS;
      if (silentSince !== undefined && asked - silentSince >= needed) {
        this.foundSilent.set(engineId, this.ports.clock.elapsed());
        return true;
      }
      await sleep(this.ports.clock, ASK_EVERY_MS);
    }
    return false;
  }

  private wasJustSilent(engineId: string): boolean {
    for (const [id, foundAt] of this.foundSilent)
      if (this.ports.clock.elapsed() - foundAt > A_MOMENT_MS) this.foundSilent.delete(id);
    return this.foundSilent.has(engineId);
  }

  private reachesLog(): Promise<boolean> {
    return this.ports.log.info().then(
      () => true,
      () => false,
    );
  }
}
