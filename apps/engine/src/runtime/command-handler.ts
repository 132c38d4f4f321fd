import { Inject, Injectable } from '@nestjs/common';
import { DamagedLogError, EventLog, LogUnavailableError } from '@threadlog/event-log';
import type { Command, CommandMessage, CommandReply, Refusal, ResolveGate } from '@threadlog/events';
import { LOGGER } from '@threadlog/host';
import { logText, messageOf, sparingWarnings } from '@threadlog/service';
import type { Logger } from '@threadlog/service';
import { Agents } from '../config/agents';
import { actionAtGate, decide } from '../core/commands';
import { threadContext } from '../core/identity';
import { screen } from '../tools/screen';
import { AgentAccess } from './agent-access';
import type { Journal } from './journal';
import { Journals } from './journals';
import { Supervisor } from './supervisor';

@Injectable()
export class CommandHandler {
  private readonly warn: (message: string) => void;

  constructor(
    private readonly agents: Agents,
    private readonly access: AgentAccess,
    private readonly log: EventLog,
    private readonly journals: Journals,
    private readonly supervisor: Supervisor,
    @Inject(LOGGER) private readonly logger: Logger,
  ) {
    this.warn = sparingWarnings(logger);
  }

  async handle(message: CommandMessage): Promise<CommandReply> {
    try {
      const command =
        message.type === 'Stored' ? (JSON.parse(await this.log.bodies.get(message.ref)) as Command) : message;
      const namesAgent = command.type === 'SendMessage' || command.type === 'CheckAgent';
      const refusal = namesAgent && (await this.access.refusal(command.caller, command.agent));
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
    // The guard checks an append against the log, so a message is first tried on the cached state.
    // Nothing checks a refusal or a repeat, so those come only from a fresh one.
    let reply = command.type === 'SendMessage' ? await this.commit(journal, command) : undefined;
    if (!reply || !('changed' in reply && reply.changed)) {
      await journal.refresh();
      // The gateway has seen this version, so the read came from a new leader that is still catching up.
      if (command.type === 'StopThread' && journal.state.version < command.atVersion)
        throw new LogUnavailableError('stop the thread', new Error('its leader is behind'));
      const badEdit = command.type === 'ResolveGate' && (await this.checkEdit(journal, command));
      reply = badEdit || (await this.commit(journal, command));
    }
    // The wake-up would get there too; this saves the wait for it.
    this.journals
      .use(journal.conversationId, (current) => this.supervisor.attend(current))
      .catch((error: unknown) =>
        this.logger.warn({ conversation_id: journal.conversationId }, logText(error)),
      );
    return reply;
  }

  private async commit(journal: Journal, command: Command): Promise<CommandReply> {
    let refusal: Refusal | undefined;
    const appended = await journal.commitOrRefuse((state) => {
      const decision = decide(state, command, this.agents.rules, Date.now());
      if (!decision || !('refused' in decision)) return decision;
      refusal = decision;
      return undefined;
    });
    return refusal ?? { changed: appended !== undefined };
  }

  private async checkEdit({ state }: Journal, command: ResolveGate): Promise<Refusal | undefined> {
    const decision = decide(state, command, this.agents.rules, Date.now());
    const action = actionAtGate(state, command.gateId);
    const edited =
      decision && 'type' in decision && decision.type === 'GateResolved'
        ? decision.data.arguments
        : undefined;
    if (!state.thread || !action || edited === undefined) return undefined;
    const { screening } = await screen(
      this.agents,
      action,
      { value: edited },
      threadContext(state, state.thread),
    );
    if (!('reason' in screening)) return undefined;
    // What a schema says of an edit is about the caller's own input. Any other error is internal.
    const isHidden = command.caller.endUser && screening.reason !== 'invalid_arguments';
    const problem = isHidden ? (screening.public_error ?? 'They could not be checked.') : screening.error;
    return { refused: 'invalid_arguments', message: `arguments: ${problem}` };
  }
}
