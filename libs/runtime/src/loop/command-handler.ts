import { logText, leaderIsBehind } from '@threadlog/log';
import type {
  Assign,
  CallBack,
  CheckAgent,
  CheckMissions,
  Command,
  CommandReply,
  Done,
  Person,
  Refusal,
  ResolveGate,
  SendMessage,
  SupplyResult,
} from '@threadlog/events';
import type { Ports } from './ports';
import { actionAtGate, decide, outdatedGate } from '../core/commands';
import type { Decidable } from '../core/commands';
import { ownerIn } from '../core/identity';
import { CALL_HAS_ENDED } from '../core/outside-calls';
import { repeatedMessage, suggestedAgent } from '../core/sending';
import type { JudgedMessage } from '../core/sending';
import { isApproval } from '../core/state';
import type { Conversation } from '../core/state';
import { checkApproval } from './check-approval';
import type { Addressing } from './addressing';
import type { AgentAccess } from './agent-access';
import type { Journal } from './journal';
import type { Journals } from './journals';
import { MessageIntake } from './message-intake';
import { storableResult } from './supplied-result';
import type { Supervisor } from './supervisor';
import type { Budgets } from './user-budgets';

type OnJournal = Exclude<Command, CheckMissions>;

const VERDICTS_DIFFER: Refusal = {
  refused: 'unavailable',
  message: 'Two engines judged the message differently, so it was not stored. Send it again.',
};

const hasChanged = (reply: CommandReply) => 'changed' in reply && reply.changed;

export class CommandHandler {
  private readonly intake: MessageIntake;

  constructor(
    private readonly ports: Ports,
    private readonly access: AgentAccess,
    private readonly addressing: Addressing,
    private readonly journals: Journals,
    private readonly supervisor: Supervisor,
    private readonly budgets: Pick<Budgets, 'whyExhausted'>,
  ) {
    this.intake = new MessageIntake(ports);
  }

  async handle(command: Command): Promise<CommandReply> {
    if (command.type === 'CheckMissions') return this.access.refusalOfMissions(command) ?? { changed: false };
    const refusal = command.type === 'CheckAgent' ? await this.refusalOfAgent(command) : undefined;
    return refusal ?? this.journals.use(command.conversationId, (journal) => this.apply(journal, command));
  }

  private async refusalOfAgent(check: CheckAgent): Promise<Refusal | undefined> {
    return (await this.access.refusal(check.caller, check.agent)) ?? this.intake.refusalOf(check);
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
    if (command.type === 'SendMessage')
      return this.addressed(journal, command, (message) => this.send(journal, message));
    await journal.refresh();
    // The gateway has seen this version, so the read came from a new leader that is still catching up.
    if ('atVersion' in command && journal.state.version < command.atVersion)
      throw leaderIsBehind(command.conversationId);
    if (command.type === 'CheckMessage')
      return this.addressed(journal, { ...command, type: 'SendMessage' }, (message) =>
        this.checkMessage(journal.state, message),
      );
    if (command.type === 'Assign') return this.assign(journal, command);
    if (command.type === 'CheckAgent') return this.checkAgent(journal, command);
    if (command.type === 'SupplyResult' || command.type === 'CallBack') return this.supply(journal, command);
    return command.type === 'ResolveGate' ? this.answerGate(journal, command) : this.commit(journal, command);
  }

  /** Who has the conversation may change until the append, and the message must then pass the new agent's checks. */
  private async addressed(
    journal: Journal,
    message: SendMessage,
    carryOut: (addressed: JudgedMessage) => Promise<CommandReply>,
  ): Promise<CommandReply> {
    for (;;) {
      const { state } = journal;
      const addressed = await this.addressing.addressed(state, message);
      const reply =
        'refused' in addressed
          ? addressed
          : ((await this.refusalOfMessage(addressed)) ?? (await carryOut(addressed)));
      if (!('refused' in reply) || message.agent !== undefined) return reply;
      await journal.refresh();
      if (suggestedAgent(journal.state, message) === suggestedAgent(state, message)) return reply;
    }
  }

  private async refusalOfMessage(message: SendMessage): Promise<Refusal | undefined> {
    const ofMission = message.missionChain && this.access.refusalOfMissions(message);
    return ofMission ?? this.intake.refusalOf(message);
  }

  /** No code of the config runs for someone who may not assign the conversation. */
  private async assign(journal: Journal, command: Assign): Promise<CommandReply> {
    const decision = this.decide(journal.state, command);
    if (decision && 'refused' in decision) return decision;
    return (
      (await this.addressing.refusalOfAssignment(journal.state, command)) ?? this.commit(journal, command)
    );
  }

  /** No hook runs for a repeat, or for a message that would be refused anyway. */
  private async judged(state: Conversation, command: JudgedMessage): Promise<JudgedMessage | Refusal | Done> {
    const decision = this.decide(state, command);
    if (!decision) return { changed: false, turnId: repeatedMessage(state, command)?.turnId };
    if ('refused' in decision) return decision;
    if (!this.intake.hasHook(command)) return command;
    const verdict = await this.intake.verdictOn(state, command);
    return 'refused' in verdict ? verdict : { ...command, verdict };
  }

  private async send(journal: Journal, message: JudgedMessage): Promise<CommandReply> {
    if (!this.intake.hasHook(message) && !message.wasBlocked) return this.append(journal, message);
    await journal.refresh();
    const judged = await this.judged(journal.state, message);
    if (!('type' in judged)) return judged;
    const lacksItsFiles = message.wasBlocked && judged.verdict?.on_message !== 'blocked';
    return lacksItsFiles ? VERDICTS_DIFFER : this.append(journal, judged);
  }

  private async append(journal: Journal, command: JudgedMessage): Promise<CommandReply> {
    // The guard checks an append against the log, so a message is first tried on the cached state.
    // Nothing checks a refusal or a repeat, so those come only from a fresh one.
    const first = await this.commit(journal, command);
    if (hasChanged(first)) return first;
    await journal.refresh();
    const reply = await this.commit(journal, command);
    if (hasChanged(reply) || 'refused' in reply) return reply;
    return { ...reply, turnId: repeatedMessage(journal.state, command)?.turnId };
  }

  private async checkMessage(state: Conversation, check: JudgedMessage): Promise<CommandReply> {
    const judged = await this.judged(state, check);
    if (!('type' in judged)) return judged;
    if (judged.verdict?.on_message === 'blocked') return { changed: true, isBlocked: true };
    return (await this.refusalOfFiles(ownerIn(state), check)) ?? { changed: true };
  }

  private async checkAgent(journal: Journal, command: CheckAgent): Promise<CommandReply> {
    const reply = await this.commit(journal, command);
    // In a conversation that exists the message may be a repeat, which no budget refuses.
    if ('refused' in reply || journal.state.owner) return reply;
    return (await this.refusalOfFiles(command.caller, command)) ?? reply;
  }

  /** No model would read them. */
  private async refusalOfFiles(
    payer: Person,
    { files }: CheckAgent | SendMessage,
  ): Promise<Refusal | undefined> {
    const spent = files?.length ? await this.budgets.whyExhausted(payer) : undefined;
    if (!spent) return undefined;
    const message = `Files are refused while userBudget is spent. ${spent.public_error ?? ''}`.trim();
    return { refused: 'budget_spent', message };
  }

  private async supply(
    journal: Journal,
    { result, ...call }: SupplyResult | CallBack,
  ): Promise<CommandReply> {
    // No work is done on the result of someone who may not answer the call.
    const checked = await this.commit(journal, call);
    if ('refused' in checked || !result) return checked;
    const storable = await storableResult(this.ports, journal.state, call, result);
    if ('refused' in storable) return storable;
    const { fields, body } = storable;
    const command = { ...call, result: fields };
    // Nothing is stored for a repeat or a refusal, so nothing has to be erased.
    const decision = this.decide(journal.state, command);
    if (!decision || 'refused' in decision) return decision ?? { changed: false };
    if (body) await this.ports.log.bodies.putOnce(body);
    const { refusal, appended } = await this.decideAndAppend(journal, command);
    if (appended?.type === 'ActionResultLate') return { ...CALL_HAS_ENDED, isKept: true };
    if (refusal && body) return { ...refusal, isKept: true };
    return refusal ?? { changed: appended !== undefined };
  }

  private async commit(journal: Journal, command: Decidable): Promise<CommandReply> {
    const { refusal, appended } = await this.decideAndAppend(journal, command);
    return refusal ?? { changed: appended !== undefined };
  }

  private decide(state: Conversation, command: Decidable) {
    return decide(state, command, this.ports.agents.rules, this.ports.clock.now());
  }

  private async decideAndAppend(journal: Journal, command: Decidable) {
    let refusal: Refusal | undefined;
    const appended = await journal.commitOrRefuse((state) => {
      const decision = this.decide(state, command);
      if (!decision || !('refused' in decision)) return decision;
      refusal = decision;
      return undefined;
    });
    return { refusal, appended };
  }

  private async answerGate(journal: Journal, command: ResolveGate): Promise<CommandReply> {
    const { state } = journal;
    const { thread } = state;
    const action = actionAtGate(state, command.gateId);
    if (!isApproval(command.resolution) || !thread || !action) return this.commit(journal, command);
    // No code of the config runs for someone who may not approve the call.
    const decision = this.decide(state, command);
    if (decision && 'refused' in decision) return decision;
    const checked = await checkApproval(this.ports, { state, thread }, action, command);
    if ('refused' in checked) return checked;
    const reply = await this.commit(journal, { ...command, ...checked });
    return checked.outdated && hasChanged(reply) ? outdatedGate(checked.outdated) : reply;
  }
}
