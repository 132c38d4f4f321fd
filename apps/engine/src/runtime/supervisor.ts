import { setTimeout as sleep } from 'node:timers/promises';
import { Inject, Injectable } from '@nestjs/common';
import { EventLog } from '@threadlog/event-log';
import { LOGGER, messageOf } from '@threadlog/service';
import type { Logger } from '@threadlog/service';
import { Agents } from '../config/agents';
import { needOf } from '../core/plan';
import { ActionPerformer } from './action-performer';
import { ConversationRunner } from './conversation-runner';
import type { RunnerParts } from './conversation-runner';
import { Identity } from './identity';
import type { Journal } from './journal';
import { Journals } from './journals';
import { Slots } from './slots';
import { StepPerformer } from './step-performer';

/** Long enough for an engine to reconnect after NATS comes back, or to finish a pause for garbage collection. */
const SILENCE_MS = 3000;
const RELEASE_PATIENCE_MS = 3000;

/** Sees to it that a conversation with work has one live engine on it: its owner if that answers, or else this one. */
@Injectable()
export class Supervisor {
  private readonly runners = new Map<string, { runner: ConversationRunner; ended: Promise<void> }>();
  private readonly parts: RunnerParts;
  isDraining = false;

  constructor(
    private readonly agents: Agents,
    private readonly log: EventLog,
    private readonly journals: Journals,
    @Inject(LOGGER) private readonly logger: Logger,
    { engineId }: Identity,
    slots: Slots,
    steps: StepPerformer,
    actions: ActionPerformer,
  ) {
    const isStillSilent = (other: string) =>
      this.log.signals.nudge(other, '').then(
        (answered) => !answered,
        () => false,
      );
    this.parts = { engineId, rules: agents.rules, slots, steps, actions, logger, isStillSilent };
  }

  /** Resolves when this engine has done what it can for now; undefined if it is not working on the conversation. */
  rested(conversationId: string): Promise<void> | undefined {
    return this.runners.get(conversationId)?.ended;
  }

  async attend(journal: Journal): Promise<void> {
    const { conversationId } = journal;
    const owner = journal.state.thread?.owner;
    const needsEngine = needOf(journal.state, this.agents.rules, Date.now()).kind === 'engine';
    const isOthers = owner !== undefined && owner !== this.parts.engineId;
    if (needsEngine && isOthers && (await this.answers(owner, conversationId))) return;

    const current = this.runners.get(conversationId);
    if (current) return current.runner.poke();
    if (!needsEngine || this.isDraining) return;
    const runner = new ConversationRunner(journal, this.parts, isOthers ? owner : undefined);
    const ended = this.journals
      .use(conversationId, () => runner.run().finally(() => this.runners.delete(conversationId)))
      .catch((error: unknown) => this.logger.error({ conversation_id: conversationId }, messageOf(error)));
    this.runners.set(conversationId, { runner, ended });
  }

  /** Lets running tools finish, for up to `drainMs`, and hands every thread to the other engines. */
  async drain(): Promise<void> {
    this.isDraining = true;
    const running = [...this.runners.values()];
    const ended = Promise.all(running.map((entry) => entry.ended));
    for (const { runner } of running) runner.drain();
    await Promise.race([ended, sleep(this.agents.settings.drainMs, null, { ref: false })]);
    for (const { runner } of running) runner.abort();
    await Promise.race([ended, sleep(RELEASE_PATIENCE_MS, null, { ref: false })]);
  }

  private async answers(engineId: string, conversationId: string): Promise<boolean> {
    let silentSince = performance.now();
    while (!this.isDraining) {
      const asked = performance.now();
      if (await this.log.signals.nudge(engineId, conversationId)) return true;
      // Silence proves nothing while this engine is the one that is cut off or frozen.
      if (!this.log.isConnected || performance.now() - asked > SILENCE_MS / 2)
        silentSince = performance.now();
      if (performance.now() - silentSince >= SILENCE_MS) return false;
      await sleep(250);
    }
    return true;
  }
}
