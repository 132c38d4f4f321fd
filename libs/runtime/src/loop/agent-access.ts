import { filterAsync } from 'es-toolkit/array';
import type { Caller, CheckMissions, OfferedAgents, Refusal } from '@threadlog/events';
import { sparingWarnings, traceOf } from '@threadlog/log';
import type { Ports } from './ports';
import { isOpenTo } from '../agents/access';
import type { Agents } from '../agents/agents';
import { identityOf } from '../core/identity';

/** Which agents an end user may talk to. Every other caller may talk to all. */
export class AgentAccess {
  private readonly agents: Agents;
  private readonly warn: (message: string) => void;

  constructor({ agents, clock, logger }: Ports) {
    this.agents = agents;
    this.warn = sparingWarnings(logger, clock);
  }

  async offeredTo(caller: Caller): Promise<OfferedAgents> {
    const { agents, defaultAgent } = this.agents.rules;
    const names = await filterAsync([...agents.keys()], (name) => this.admits(caller, name));
    return { names, default: names.includes(defaultAgent) ? defaultAgent : null };
  }

  /** An agent that does not exist is left for the command's own rules to refuse. */
  async refusal(caller: Caller, name = this.agents.rules.defaultAgent): Promise<Refusal | undefined> {
    if (!this.agents.find(name) || (await this.admits(caller, name))) return undefined;
    const message = `The agent "${name}" is not open to you: its \`access\` must admit you. GET /api/agents lists those that are.`;
    return { refused: 'forbidden', message };
  }

  /** A mission spends while its owner is away, so an end user has them only where the config says so. */
  refusalOfMissions(command: Pick<CheckMissions, 'caller' | 'agent'>): Refusal | undefined {
    const { caller, agent: name = this.agents.rules.defaultAgent } = command;
    const agent = this.agents.find(name);
    if (!caller.endUser || !agent || agent.missions) return undefined;
    const message = `The agent "${name}" takes no missions from end users: its config must have \`missions\`.`;
    return { refused: 'forbidden', message };
  }

  private async admits(caller: Caller, name: string): Promise<boolean> {
    if (!caller.endUser) return true;
    const { access } = this.agents.get(name);
    try {
      return await isOpenTo(identityOf(caller, caller.endUser), name, access);
    } catch (error) {
      this.warn(`agents.${name}.access threw, so the user was refused: ${traceOf(error)}`);
      return false;
    }
  }
}
