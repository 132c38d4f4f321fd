import { Controller } from '@nestjs/common';
import type { Type } from '@nestjs/common';
import { MessagePattern, Payload } from '@nestjs/microservices';
import type { CommandMessage, CommandReply } from '@threadlog/events';
import { CommandHandler } from './runtime/command-handler';

/** The subject depends on the namespace, which is known only at start. */
export function commandsController(subject: string): Type {
  @Controller()
  class CommandsController {
    constructor(private readonly handler: CommandHandler) {}

    @MessagePattern(subject)
    handle(@Payload() message: CommandMessage): Promise<CommandReply> {
      return this.handler.handle(message);
    }
  }
  return CommandsController;
}
