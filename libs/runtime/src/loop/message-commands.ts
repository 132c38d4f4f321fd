import { personOf } from '@threadlog/events';
import type {
  CheckAgent,
  CheckMessage,
  CheckMissions,
  CommandReply,
  Done,
  Person,
  Refusal,
  SendMessage,
} from '@threadlog/events';
import { ownerIn } from '../core/identity';
import { repeatedMessage, suggestedAgent } from '../core/sending';
import type { JudgedMessage } from '../core/sending';
import { newConversation } from '../core/state';
import type { Conversation } from '../core/state';
import type { Addressing } from './addressing';
import type { AgentAccess } from './agent-access';
import { hasChanged } from './decisions';
import type { Decisions } from './decisions';
import type { Journal } from './journal';
import { MessageIntake } from './message-intake';
import type { Ports } from './ports';
import type { Budgets } from './user-budgets';

const VERDICTS_DIFFER: Refusal = {
  refused: 'unavailable',
  message: 'Two engines judged the message differently, so it was not stored. Send it again.',
};

/** As it will be once a gateway has started it. */
const aboutToStart = ({
  conversationId,
  caller,
}: Pick<SendMessage, 'conversationId' | 'caller'>): Conversation => ({
  ...newConversation(conversationId),
  owner: personOf(caller),
});

/** Takes a message in, or says what would become of it. */
export class MessageCommands {
  private readonly intake: MessageIntake;

  constructor(
    ports: Ports,
    private readonly access: AgentAccess,
    private readonly addressing: Addressing,
    private readonly decisions: Decisions,
    private readonly budgets: Pick<Budgets, 'whyExhausted'>,
  ) {
    this.intake = new MessageIntake(ports);
  }

  send(journal: Journal, message: SendMessage): Promise<CommandReply> {
    return this.addressed(journal, message, (addressed) => this.judgeAndAppend(journal, addressed));
  }

  check(journal: Journal, check: CheckMessage): Promise<CommandReply> {
    const message = { ...check, type: 'SendMessage' } as const;
    if (check.isFirst && !journal.state.owner) return this.judgeOnly(aboutToStart(check), message);
    return this.addressed(journal, message, (addressed) => this.judgeOnly(journal.state, addressed));
  }

  async checkAgent({ state }: Journal, check: CheckAgent): Promise<CommandReply> {
    const refusal =
      (await this.access.refusal(check.caller, check.agent)) ?? (await this.intake.refusalOf(check));
    const decision = refusal ?? this.decisions.preview(state, check);
    if (decision && 'refused' in decision) return decision;
    // In a conversation that exists the message may be a repeat, which no budget refuses.
    if (state.owner) return { changed: false };
    const hasHook = this.intake.hasHook(check) || undefined;
    return (await this.refusalOfFiles(check.caller, check)) ?? { changed: false, hasHook };
  }

  /** A mission keeps its goal, so the hook must have seen that before the first firing. */
  async checkMission(check: CheckMissions): Promise<CommandReply> {
    const { conversationId: messageId, goal: content } = check;
    const refusal = this.access.refusalOfMissions(check);
    if (refusal || content === undefined || !this.intake.hasHook(check)) return refusal ?? { changed: false };
    const message = { ...check, type: 'SendMessage', messageId, content } as const;
    const verdict = await this.intake.verdictOn(aboutToStart(check), message);
    if ('refused' in verdict) return verdict;
    if (verdict.blocked_reply === undefined) return { changed: false, goal: verdict.content };
    return { refused: 'forbidden', message: `The goal was blocked: ${verdict.blocked_reply}` };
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

  /** No hook runs for a repeat, or for a message that would be refused anyway. */
  private async judged(state: Conversation, command: JudgedMessage): Promise<JudgedMessage | Refusal | Done> {
    const decision = this.decisions.preview(state, command);
    if (!decision) return { changed: false, turnId: repeatedMessage(state, command)?.turnId };
    if ('refused' in decision) return decision;
    if (!this.intake.hasHook(command)) return command;
    const verdict = await this.intake.verdictOn(state, command);
    return 'refused' in verdict ? verdict : { ...command, verdict };
  }

  private async judgeAndAppend(journal: Journal, message: JudgedMessage): Promise<CommandReply> {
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
    const first = await this.decisions.commit(journal, command);
    if (hasChanged(first)) return first;
    await journal.refresh();
    const reply = await this.decisions.commit(journal, command);
    if (hasChanged(reply) || 'refused' in reply) return reply;
    return { ...reply, turnId: repeatedMessage(journal.state, command)?.turnId };
  }

  private async judgeOnly(state: Conversation, check: JudgedMessage): Promise<CommandReply> {
    const judged = await this.judged(state, check);
    if (!('type' in judged)) return judged;
    if (judged.verdict?.on_message === 'blocked') return { changed: true, isBlocked: true };
    return (await this.refusalOfFiles(ownerIn(state), check)) ?? { changed: true };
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
}
