import { logText, within } from '@threadlog/log';
import { needOf } from '../core/plan';
import { ConversationRunner } from './conversation-runner';
import type { RunnerParts } from './conversation-runner';
import type { Journal } from './journal';
import type { Journals } from './journals';

const RELEASE_PATIENCE_MS = 3000;

/** What ended a conversation's loop before it had come to rest. */
interface Breakdown {
  error: unknown;
}

/** Sees to it that a conversation with work has one live engine on it: its owner if that answers, or else this one. */
export class Supervisor {
  private readonly runners = new Map<
    string,
    { runner: ConversationRunner; ended: Promise<Breakdown | undefined> }
  >();
  isDraining = false;

  constructor(
    private readonly journals: Journals,
    private readonly parts: RunnerParts,
  ) {}

  /** Resolves when this engine has done what it can for now; undefined if it is not working on the conversation. */
  rested(conversationId: string): Promise<Breakdown | undefined> | undefined {
    return this.runners.get(conversationId)?.ended;
  }

  async attend(journal: Journal): Promise<void> {
    const { conversationId } = journal;
    const { engineId, agents, clock } = this.parts;
    const owner = journal.state.thread?.owner;
    const needsEngine = needOf(journal.state, agents.rules, clock.now()).kind === 'engine';
    const isOthers = owner !== undefined && owner !== engineId;
    const silentEngine = needsEngine && isOthers ? owner : undefined;
    if (silentEngine && !(await this.parts.peers.ignoresNudge(silentEngine, conversationId))) return;

    const current = this.runners.get(conversationId);
    if (current) return current.runner.attend(silentEngine);
    if (!needsEngine || this.isDraining) return;
    const runner = new ConversationRunner(journal, this.parts, silentEngine);
    const ended = this.journals
      .use(conversationId, () => runner.run().finally(() => this.runners.delete(conversationId)))
      .then(
        () => undefined,
        (error: unknown) => {
          this.parts.logger.error({ conversation_id: conversationId }, logText(error));
          return { error };
        },
      );
    this.runners.set(conversationId, { runner, ended });
  }

  /** Lets running tools finish, for up to `drainMs`, and hands every thread to the other engines. */
  async drain(drainMs: number): Promise<void> {
    this.isDraining = true;
    const running = [...this.runners.values()];
    const ended = Promise.all(running.map((entry) => entry.ended));
    for (const { runner } of running) runner.drain();
    await within(this.parts.clock, drainMs, ended);
    for (const { runner } of running) runner.abort();
    await within(this.parts.clock, RELEASE_PATIENCE_MS, ended);
  }
}
