import { hash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import type { EventData } from '@threadlog/events';
import { putSharedInstructions, retryThroughOutage, UNTIL_CLOSED } from '@threadlog/log';
import type { InstructionsPart } from '../agents/instructions';
import type { Conversation } from '../core/state';
import type { LimitWaiter } from './limit-waiter';
import type { Ports } from './ports';

/** With every character escaped, it still fits in a NATS message. A longer text is kept with its conversation. */
const LONGEST_SHARED = 128 * 1024;

/** Keeps the instructions that steps are given: those of one user in their conversation, and the others once for all. */
export class InstructionsRecord {
  /** By text, its hash, once it is stored. */
  private readonly shared = new LRUCache<string, Promise<string>>({ max: 256 });

  constructor(
    private readonly ports: Ports,
    private readonly limits: LimitWaiter,
  ) {}

  /** What a step's event says of them. */
  async keep(
    parts: InstructionsPart[],
    state: Conversation,
  ): Promise<EventData<'StepCompleted'>['instructions']> {
    if (parts.length === 0) return undefined;
    const keepPart = async ({ text, isShared }: InstructionsPart) => {
      if (isShared && text.length <= LONGEST_SHARED) return { sha256: await this.share(text) };
      const sha256 = hash('sha256', text);
      return state.storedInstructions.has(sha256) ? { sha256 } : { sha256, text };
    };
    return Promise.all(parts.map(keepPart));
  }

  private share(text: string): Promise<string> {
    const known = this.shared.get(text);
    if (known) return known;
    const { log, clock } = this.ports;
    const sha256 = hash('sha256', text);
    const put = () =>
      retryThroughOutage(() => putSharedInstructions(log.state, sha256, text), UNTIL_CLOSED, clock);
    const stored = this.limits.retry(put).then(() => sha256);
    this.shared.set(text, stored);
    stored.catch(() => this.shared.delete(text));
    return stored;
  }
}
