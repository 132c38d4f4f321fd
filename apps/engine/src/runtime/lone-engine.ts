import type { ConversationLog } from '@threadlog/event-log';
import type { Agents } from '../config/agents';
import { needOf } from '../core/plan';
import { assembleRuntime } from './assemble';
import type { Runtime, StandIns } from './assemble';

const isGone = () => Promise.resolve(true);
const NO_PEERS = { isSilent: isGone, ignoresNudge: isGone };

/** An engine that is alone with its log. It has no watchdog, so its caller says when to look for work. */
export class LoneEngine {
  readonly runtime: Runtime;
  private breakdown?: string;

  constructor(
    private readonly agents: Agents,
    log: ConversationLog,
    warn: (message: string) => void,
    standIns?: StandIns,
  ) {
    const logger = {
      warn: (...entry: unknown[]) => warn(String(entry.at(-1))),
      error: (...entry: unknown[]) => void (this.breakdown = String(entry.at(-1))),
    };
    this.runtime = assembleRuntime(agents, { log, logger, peers: NO_PEERS }, standIns);
  }

  /** Resolves when the conversation has no thread, or one that waits for a person or a job. */
  runUntilRest(conversationId: string): Promise<void> {
    const { journals, supervisor } = this.runtime;
    return journals.use(conversationId, async (journal) => {
      const hasWork = () => needOf(journal.state, this.agents.rules, Date.now()).kind === 'engine';
      while (hasWork() && !supervisor.isDraining) {
        await supervisor.attend(journal);
        await supervisor.rested(conversationId);
        if (this.breakdown !== undefined) throw new Error(this.breakdown);
      }
    });
  }

  /** Aborts every step and tool. */
  stop(): Promise<void> {
    return this.runtime.supervisor.drain(0);
  }
}
