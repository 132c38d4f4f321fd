import { setTimeout as sleep } from 'node:timers/promises';
import { logText } from '@threadlog/service';
import { needOf } from '../core/plan';
import { ConversationRunner } from './conversation-runner';
import type { RunnerParts } from './conversation-runner';
import { engineId } from './identity';
import type { Journal } from './journal';
import type { Journals } from './journals';

const RELEASE_PATIENCE_MS = 3000;

/** Sees to it that a conversation with work has one live engine on it: its owner if that answers, or else this one. */
export class Supervisor {
  private readonly runners = new Map<string, { runner: ConversationRunner; ended: Promise<void> }>();
  isDraining = false;

  constructor(
    private readonly journals: Journals,
    private readonly parts: RunnerParts,
  ) {}

  /** Resolves when this engine has done what it can for now; undefined if it is not working on the conversation. */
  rested(conversationId: string): Promise<void> | undefined {
    return this.runners.get(conversationId)?.ended;
  }

  async attend(journal: Journal): Promise<void> {
    const { conversationId } = journal;
    const owner = journal.state.thread?.owner;
    const needsEngine = needOf(journal.state, this.parts.rules, Date.now()).kind === 'engine';
    const isOthers = owner !== undefined && owner !== engineId;
    const silentEngine = needsEngine && isOthers ? owner : undefined;
    if (silentEngine && !(await this.parts.peers.ignoresNudge(silentEngine, conversationId))) return;

    const current = this.runners.get(conversationId);
    if (current) return current.runner.attend(silentEngine);
    if (!needsEngine || this.isDraining) return;
    const runner = new ConversationRunner(journal, this.parts, silentEngine);
    const ended = this.journals
      .use(conversationId, () => runner.run().finally(() => this.runners.delete(conversationId)))
      .catch((error: unknown) =>
        this.parts.logger.error({ conversation_id: conversationId }, logText(error)),
      );
    this.runners.set(conversationId, { runner, ended });
  }

  /** Lets running tools finish, for up to `drainMs`, and hands every thread to the other engines. */
  async drain(drainMs: number): Promise<void> {
    this.isDraining = true;
    const running = [...this.runners.values()];
    const ended = Promise.all(running.map((entry) => entry.ended));
    for (const { runner } of running) runner.drain();
    await Promise.race([ended, sleep(drainMs, null, { ref: false })]);
    for (const { runner } of running) runner.abort();
    await Promise.race([ended, sleep(RELEASE_PATIENCE_MS, null, { ref: false })]);
  }
}
