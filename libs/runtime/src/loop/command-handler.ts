import { DamagedLogError, logText, leaderIsBehind, messageOf, sparingWarnings } from '@threadlog/log';
import type {
  CallBack,
  Command,
  CommandMessage,
  CommandReply,
  Refusal,
  ResolveGate,
  SendMessage,
  SuppliedResult,
  SupplyResult,
} from '@threadlog/events';
import type { Ports } from './ports';
import { actionAtGate, decide, outdatedGate } from '../core/commands';
import type { Decidable } from '../core/commands';
import { CALL_HAS_ENDED } from '../core/outside-calls';
import { repeatedMessage } from '../core/sending';
import { isApproval } from '../core/state';
import type { Conversation } from '../core/state';
import { checkApproval } from './check-approval';
import type { AgentAccess } from './agent-access';
import type { Journal } from './journal';
import type { Journals } from './journals';
import type { Supervisor } from './supervisor';

const hasChanged = (reply: CommandReply) => 'changed' in reply && reply.changed;

export class CommandHandler {
  private readonly warn: (message: string) => void;
  /** The replies to stored commands that are under way, by their body's key. */
  private readonly largeOnes = new Map<string, Promise<CommandReply>>();

  constructor(
    private readonly ports: Ports,
    private readonly access: AgentAccess,
    private readonly journals: Journals,
    private readonly supervisor: Supervisor,
  ) {
    this.warn = sparingWarnings(ports.logger, ports.clock);
  }

  /** A large command is often sent again while it is still under way. Doing it twice at once would slow both. */
  handle(message: CommandMessage): Promise<CommandReply> {
    if (message.type !== 'Stored') return this.answer(message);
    const { key } = message.ref;
    const reply = this.largeOnes.get(key) ?? this.answer(message).finally(() => this.largeOnes.delete(key));
    this.largeOnes.set(key, reply);
    return reply;
  }

  private async answer(message: CommandMessage): Promise<CommandReply> {
    try {
      const command =
        message.type === 'Stored'
          ? (JSON.parse(await this.ports.log.bodies.get(message.ref)) as Command)
          : message;
      const namesAgent = command.type === 'SendMessage' || command.type === 'CheckAgent';
      const refusal = namesAgent && (await this.access.refusal(command.caller, command.agent));
      if (refusal && command.type === 'SendMessage') await this.ports.log.bodies.eraseUnused(command);
      if (refusal) return refusal;
      return await this.journals.use(command.conversationId, (journal) => this.apply(journal, command));
    } catch (error) {
      this.warn(logText(error));
      return {
        refused: error instanceof DamagedLogError ? 'damaged_log' : 'unavailable',
        message: messageOf(error),
      };
    }
  }

  private async apply(journal: Journal, command: Command): Promise<CommandReply> {
    const reply = await this.carryOut(journal, command);
    // The wake-up would get there too; this saves the wait for it.
    this.journals
      .use(journal.conversationId, (current) => this.supervisor.attend(current))
      .catch((error: unknown) =>
        this.ports.logger.warn({ conversation_id: journal.conversationId }, logText(error)),
      );
    return reply;
  }

  private async carryOut(journal: Journal, command: Command): Promise<CommandReply> {
    if (command.type === 'SendMessage') return this.send(journal, command);
    await journal.refresh();
    // The gateway has seen this version, so the read came from a new leader that is still catching up.
    if ('atVersion' in command && journal.state.version < command.atVersion)
      throw leaderIsBehind(command.conversationId);
    if (command.type === 'SupplyResult' || command.type === 'CallBack') return this.supply(journal, command);
    return command.type === 'ResolveGate' ? this.answerGate(journal, command) : this.commit(journal, command);
  }

  private async send(journal: Journal, command: SendMessage): Promise<CommandReply> {
    // The guard checks an append against the log, so a message is first tried on the cached state.
    // Nothing checks a refusal or a repeat, so those come only from a fresh one.
    const first = await this.commit(journal, command);
    if (hasChanged(first)) return first;
    await journal.refresh();
    const reply = await this.commit(journal, command);
    if (hasChanged(reply)) return reply;
    const logged = repeatedMessage(journal.state, command);
    // An earlier try of this very command may have put its files in the log.
    const isInUse = new Set(logged?.files?.map(({ ref }) => ref.key));
    await this.ports.log.bodies.eraseUnused({
      files: command.files?.filter(({ ref }) => !isInUse.has(ref.key)),
    });
    return 'refused' in reply ? reply : { ...reply, turnId: logged?.turnId };
  }

  private async supply(
    journal: Journal,
    { result, ...call }: SupplyResult | CallBack,
  ): Promise<CommandReply> {
    // Nothing is stored for someone who may not answer the call.
    const checked = await this.commit(journal, call);
    if ('refused' in checked || !result) return checked;
    const { redact } = this.ports.agents;
    const redacted: SuppliedResult =
      'error' in result ? { error: redact(result.error) } : { output: redact(result.output) };
    // Nor for a repeat, since erasing a large body again can take NATS longer than the sender waits.
    const isRepeat = !this.decide(journal.state, { ...call, result: redacted });
    if (isRepeat) return { changed: false };
    const storable =
      'error' in redacted
        ? redacted
        : await this.ports.log.bodies.putOutput(call.conversationId, redacted.output);
    const { refusal, appended } = await this.decideAndAppend(journal, { ...call, result: storable });
    if (!appended && 'output' in storable) await this.ports.log.bodies.eraseUnused(storable);
    return appended?.type === 'ActionResultLate'
      ? CALL_HAS_ENDED
      : (refusal ?? { changed: appended !== undefined });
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
    const checked = await checkApproval(this.ports.agents, { state, thread }, action, command);
    if ('refused' in checked) return checked;
    const reply = await this.commit(journal, { ...command, ...checked });
    return checked.outdated && hasChanged(reply) ? outdatedGate(checked.outdated) : reply;
  }
}
