import { Controller } from '@nestjs/common';
import type { Type } from '@nestjs/common';
import { MessagePattern, Payload } from '@nestjs/microservices';
import type { CommandMessage, CommandReply, ListAgents, OfferedAgents } from '@threadlog/events';
import { AgentAccess } from './runtime/agent-access';
import { CommandHandler } from './runtime/command-handler';

/** The subject depends on the namespace, which is known only at start. */
export function commandsController(subject: string): Type {
  @Controller()
  class CommandsController {
    constructor(
      private readonly handler: CommandHandler,
      private readonly access: AgentAccess,
    ) {}

    @MessagePattern(subject)
    handle(@Payload() message: CommandMessage | ListAgents): Promise<CommandReply | OfferedAgents> {
      return message.type === 'ListAgents'
        ? this.access.offeredTo(message.caller)
        : this.handler.handle(message);
    }
  }
  return CommandsController;
}
