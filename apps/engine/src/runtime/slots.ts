import { Injectable } from '@nestjs/common';
import { Mutex, Semaphore } from 'async-mutex';
import { Agents } from '../config/agents';
import { activeThreads } from './metrics';

/** A thread taken over this often may be what kills engines, or may only have run beside the one that does. */
const SUSPECT_AFTER_TAKEOVERS = 3;

/** Bounds how many threads this engine runs at once. */
@Injectable()
export class Slots {
  private readonly slots: Semaphore;
  private readonly suspects = new Mutex();

  constructor(agents: Agents) {
    this.slots = new Semaphore(agents.settings.concurrency);
  }

  /** Suspects run one at a time, so that the next crash counts against only one of them. Returns the release. */
  async acquire(takeovers: number): Promise<() => void> {
    const releaseSuspects = takeovers >= SUSPECT_AFTER_TAKEOVERS ? await this.suspects.acquire() : undefined;
    const [, releaseSlot] = await this.slots.acquire();
    activeThreads.inc();
    return () => {
      activeThreads.dec();
      releaseSlot();
      releaseSuspects?.();
    };
  }
}
