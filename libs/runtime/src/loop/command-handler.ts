import { logText, leaderIsBehind } from '@threadlog/log';
import type {
  Assign,
  CallBack,
  CheckMissions,
  Command,
  CommandReply,
  ResolveGate,
  SupplyResult,
} from '@threadlog/events';
import type { Ports } from './ports';
import { actionAtGate, outdatedGate } from '../core/commands';
import { CALL_HAS_ENDED } from '../core/outside-calls';
import { isApproval } from '../core/state';
import { checkApproval } from './check-approval';
import type { Addressing } from './addressing';
import type { AgentAccess } from './agent-access';
import { Decisions, hasChanged } from './decisions';
import type { Journal } from './journal';
import type { Journals } from './journals';
import { MessageCommands } from './message-commands';
import { storableResult } from './supplied-result';
import type { Supervisor } from './supervisor';
import type { Budgets } from './user-budgets';

type OnJournal = Exclude<Command, CheckMissions>;

export class CommandHandler {
  private readonly decisions: Decisions;
  private readonly messages: MessageCommands;

  constructor(
    private readonly ports: Ports,
    access: AgentAccess,
    private readonly addressing: Addressing,
    private readonly journals: Journals,
    private readonly supervisor: Supervisor,
    budgets: Pick<Budgets, 'whyExhausted'>,
  ) {
    this.decisions = new Decisions(ports);
    this.messages = new MessageCommands(ports, access, addressing, this.decisions, budgets);
  }

  async handle(command: Command): Promise<CommandReply> {
    if (command.type === 'CheckMissions') return this.messages.checkMission(command);
    return this.journals.use(command.conversationId, (journal) => this.apply(journal, command));
  }

  private async apply(journal: Journal, command: OnJournal): Promise<CommandReply> {
    const reply = await this.carryOut(journal, command);
    // The wake-up would get there too; this saves the wait for it.
    this.journals
      .use(journal.conversationId, (current) => this.supervisor.attend(current))
      .catch((error: unknown) =>
        this.ports.logger.warn({ conversation_id: journal.conversationId }, logText(error)),
      );
    return reply;
  }

  private async carryOut(journal: Journal, command: OnJournal): Promise<CommandReply> {
    if (command.type === 'SendMessage') return this.messages.send(journal, command);
    await journal.refresh();
    // The gateway has seen this version, so the read came from a new leader that is still catching up.
    if ('atVersion' in command && journal.state.version < command.atVersion)
      throw leaderIsBehind(command.conversationId);
    if (command.type === 'CheckMessage') return this.messages.check(journal, command);
    if (command.type === 'Assign') return this.assign(journal, command);
    if (command.type === 'CheckAgent') return this.messages.checkAgent(journal, command);
    if (command.type === 'SupplyResult' || command.type === 'CallBack') return this.supply(journal, command);
    return command.type === 'ResolveGate'
      ? this.answerGate(journal, command)
      : this.decisions.commit(journal, command);
  }

  /** No code of the config runs for someone who may not assign the conversation. */
  private async assign(journal: Journal, command: Assign): Promise<CommandReply> {
    const decision = this.decisions.preview(journal.state, command);
    if (decision && 'refused' in decision) return decision;
    return (
      (await this.addressing.refusalOfAssignment(journal.state, command)) ??
      this.decisions.commit(journal, command)
    );
  }

  private async supply(
    journal: Journal,
    { result, ...call }: SupplyResult | CallBack,
  ): Promise<CommandReply> {
    // No work is done on the result of someone who may not answer the call.
    const checked = await this.decisions.commit(journal, call);
    if ('refused' in checked || !result) return checked;
    const storable = await storableResult(this.ports, journal.state, call, result);
    if ('refused' in storable) return storable;
    const { fields, body } = storable;
    const command = { ...call, result: fields };
    // Nothing is stored for a repeat or a refusal, so nothing has to be erased.
    const decision = this.decisions.preview(journal.state, command);
    if (!decision || 'refused' in decision) return decision ?? { changed: false };
    if (body) await this.ports.log.bodies.putOnce(body);
    const { refusal, appended } = await this.decisions.append(journal, command);
    if (appended?.type === 'ActionResultLate') return { ...CALL_HAS_ENDED, isKept: true };
    if (refusal && body) return { ...refusal, isKept: true };
    return refusal ?? { changed: appended !== undefined };
  }

  private async answerGate(journal: Journal, command: ResolveGate): Promise<CommandReply> {
    const { state } = journal;
    const { thread } = state;
    const action = actionAtGate(state, command.gateId);
    if (!isApproval(command.resolution) || !thread || !action) return this.decisions.commit(journal, command);
    // No code of the config runs for someone who may not approve the call.
    const decision = this.decisions.preview(state, command);
    if (decision && 'refused' in decision) return decision;
    const checked = await checkApproval(this.ports, { state, thread }, action, command);
    if ('refused' in checked) return checked;
    const reply = await this.decisions.commit(journal, { ...command, ...checked });
    return checked.outdated && hasChanged(reply) ? outdatedGate(checked.outdated) : reply;
  }
}
