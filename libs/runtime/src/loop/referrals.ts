import type {
  CallBack,
  Command,
  CommandMessage,
  CommandReply,
  ResolveGate,
  SupplyResult,
} from '@threadlog/events';
import { DamagedLogError, leaderIsBehind, logText, messageOf, sparingWarnings } from '@threadlog/log';
import type { Referral } from '@threadlog/log';
import { actionAtGate, decide } from '../core/commands';
import { isApproval } from '../core/state';
import type { Conversation } from '../core/state';
import type { CommandHandler } from './command-handler';
import { CommandParts } from './command-parts';
import type { Journal } from './journal';
import type { Journals } from './journals';
import type { Ports } from './ports';
import type { Roster } from './roster';

type Reply = CommandReply & Referral;

/** A command whose agent only the log can name. A denial needs no config, so any engine takes it. */
type CallAnswer = ResolveGate | SupplyResult | CallBack;

function isCallAnswer(command: Command): command is CallAnswer {
  if (command.type === 'ResolveGate') return isApproval(command.resolution);
  return (command.type === 'SupplyResult' || command.type === 'CallBack') && command.result !== undefined;
}

function agentOfCall(state: Conversation, command: CallAnswer): string | undefined {
  if (command.type === 'ResolveGate') return actionAtGate(state, command.gateId)?.agent;
  const callId = command.type === 'CallBack' ? state.callbacks.get(command.tokenHash) : command.callId;
  return state.outsideCalls.get(callId ?? '')?.fields.agent;
}

const AGENT_IS_AWAY =
  "No engine that has the call's agent is available, so nothing has changed. Try again in a few seconds.";

/** Answers a command for an agent that this engine lacks with the engines that have it. Its sender asks those. */
export class Referrals {
  private readonly parts = new CommandParts();
  private readonly warn: (message: string) => void;

  constructor(
    private readonly ports: Ports,
    private readonly roster: Roster,
    private readonly journals: Journals,
    private readonly commands: Pick<CommandHandler, 'handle'>,
  ) {
    this.warn = sparingWarnings(ports.logger, ports.clock);
  }

  async handle(message: CommandMessage): Promise<Reply> {
    try {
      const isLarge = message.type === 'CommandPart';
      const command = isLarge ? this.parts.add(message) : message;
      if (!command) return { changed: false, heldBy: this.ports.engineId };
      const mayBeOthers = this.roster.mayDiffer && isCallAnswer(command);
      if (!isLarge && !mayBeOthers) return await this.carryOut(command);
      return await this.journals.use(command.conversationId, async (journal) => {
        // A large event's body is stored before the guard can refuse it, so a repeat must not meet an old state.
        if (isLarge) await journal.refresh();
        const referral = mayBeOthers ? await this.referralOf(journal, command) : undefined;
        return referral ?? this.carryOut(command);
      });
    } catch (error) {
      this.warn(logText(error));
      const refused = error instanceof DamagedLogError ? 'damaged_log' : 'unavailable';
      return { refused, message: messageOf(error) };
    }
  }

  /** A command that names an unknown agent changes nothing. Its reply stands if no other engine has the agent. */
  private async carryOut(command: Command): Promise<Reply> {
    const reply = await this.commands.handle(command);
    const agent = 'agent' in command ? command.agent : undefined;
    if (agent === undefined || this.ports.agents.find(agent)) return reply;
    return { ...reply, elsewhere: this.roster.betterFor([{ agent }]) };
  }

  /** Undefined if the command is this engine's to carry out. */
  private async referralOf(journal: Journal, command: CallAnswer): Promise<Reply | undefined> {
    const { agents, clock } = this.ports;
    const isOwn = (agent?: string) => agent !== undefined && agents.find(agent) !== undefined;
    if (isOwn(agentOfCall(journal.state, command))) return undefined;
    await journal.refresh();
    const { state } = journal;
    if ('atVersion' in command && state.version < command.atVersion) throw leaderIsBehind(state.id);
    const agent = agentOfCall(state, command);
    if (isOwn(agent)) return undefined;
    // A call that this read does not show is refused here, since a later read might show it.
    const asked = command.type === 'ResolveGate' ? command : { ...command, result: undefined };
    const decision = decide(state, asked, agents.rules, clock.now());
    if (decision && 'refused' in decision) return decision;
    if (agent === undefined || !(await this.roster.leavesAfterAsking([{ agent }]))) return undefined;
    return { refused: 'unavailable', message: AGENT_IS_AWAY, elsewhere: this.roster.betterFor([{ agent }]) };
  }
}
