import type { CommandReply, Refusal } from '@threadlog/events';
import { decide } from '../core/commands';
import type { Decidable, Decision } from '../core/commands';
import type { Conversation } from '../core/state';
import type { Journal } from './journal';
import type { Ports } from './ports';

export const hasChanged = (reply: CommandReply) => 'changed' in reply && reply.changed;

/** Puts a command to the core's rules, under the append guard. */
export class Decisions {
  constructor(private readonly ports: Pick<Ports, 'agents' | 'clock'>) {}

  /** It appends nothing. */
  preview(state: Conversation, command: Decidable): Decision {
    return decide(state, command, this.ports.agents.rules, this.ports.clock.now());
  }

  async commit(journal: Journal, command: Decidable): Promise<CommandReply> {
    const { refusal, appended } = await this.append(journal, command);
    return refusal ?? { changed: appended !== undefined };
  }

  async append(journal: Journal, command: Decidable) {
    let refusal: Refusal | undefined;
    const appended = await journal.commitOrRefuse((state) => {
      const decision = this.preview(state, command);
      if (!decision || !('refused' in decision)) return decision;
      refusal = decision;
      return undefined;
    });
    return { refusal, appended };
  }
}
