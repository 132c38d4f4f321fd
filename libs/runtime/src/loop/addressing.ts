import type { Assign, Refusal, SendMessage } from '@threadlog/events';
import type { Referral } from '@threadlog/log';
import { ownerIn } from '../core/identity';
import { suggestedAgent } from '../core/sending';
import type { JudgedMessage } from '../core/sending';
import type { Conversation } from '../core/state';
import type { AgentAccess } from './agent-access';
import type { Ports } from './ports';
import type { Roster } from './roster';

/** Finds the agent that a message is for, and sees to it that its sender may talk to that one. */
export class Addressing {
  constructor(
    private readonly ports: Ports,
    private readonly access: AgentAccess,
    private readonly roster: Roster,
  ) {}

  /** A conversation whose agent is gone, or closed to the sender, is the default agent's again. */
  async addressed(state: Conversation, message: SendMessage): Promise<JudgedMessage | (Refusal & Referral)> {
    const { caller } = message;
    if (message.agent !== undefined) return (await this.access.refusal(caller, message.agent)) ?? message;
    const suggested = suggestedAgent(state, message);
    const unnamed = { ...message, unnamed: { suggested } };
    if (suggested !== undefined && this.ports.agents.find(suggested)) {
      if (!(await this.access.refusal(caller, suggested))) return { ...unnamed, agent: suggested };
    } else if (suggested !== undefined && (await this.roster.leavesAfterAsking([{ agent: suggested }]))) {
      const text = "No engine that has the conversation's agent is available. Try again in a few seconds.";
      return {
        refused: 'unavailable',
        message: text,
        elsewhere: this.roster.betterFor([{ agent: suggested }]),
      };
    }
    return (await this.access.refusal(caller)) ?? unnamed;
  }

  /** Each message is checked again. This tells whoever assigns that the agent would not get them. */
  async refusalOfAssignment(state: Conversation, { agent }: Assign): Promise<Refusal | undefined> {
    const owner = { ...ownerIn(state), admin: false, endUser: state.lastClaims };
    if (agent === undefined || !(await this.access.refusal(owner, agent))) return undefined;
    const message = `The agent "${agent}" is not open to the conversation's owner: its \`access\` must admit them.`;
    return { refused: 'forbidden', message };
  }
}
