import { HttpException, Injectable, ServiceUnavailableException } from '@nestjs/common';
import type { OnModuleDestroy } from '@nestjs/common';
import { ClientProxyFactory, Transport } from '@nestjs/microservices';
import type { ClientProxy } from '@nestjs/microservices';
import { firstValueFrom, timeout, TimeoutError } from 'rxjs';
import { connectionOptions, EventLog } from '@threadlog/event-log';
import { commandSubject } from '@threadlog/events';
import type { Command, CommandMessage, CommandReply } from '@threadlog/events';
import { STATUS_OF_REFUSAL } from '../http/errors';
import { GatewaySettings } from '../settings';
import { Conversations, REQUEST_PATIENCE } from './conversations';

const REPLY_TIMEOUT_MS = 1500;
/** Enough to outlast a leader election, and to get past a frozen engine to a live one. */
const TRIES = 7;

/** Sends commands to whichever engine takes them. */
@Injectable()
export class Engines implements OnModuleDestroy {
  private readonly client: ClientProxy;
  private readonly subject: string;

  constructor(
    settings: GatewaySettings,
    private readonly log: EventLog,
    private readonly conversations: Conversations,
  ) {
    this.client = ClientProxyFactory.create({
      transport: Transport.NATS,
      options: connectionOptions(settings.log.natsUrl, settings.log.access),
    });
    this.subject = commandSubject(settings.log.namespace);
  }

  /** Whether the command changed anything. A refusal is thrown as its HTTP error. */
  async send(command: Command): Promise<boolean> {
    const json = JSON.stringify(command);
    const reply = await (Buffer.byteLength(json) > this.log.maxMessageBytes
      ? this.askAsBody(command, json)
      : this.ask(command));
    if ('refused' in reply) throw new HttpException(reply.message, STATUS_OF_REFUSAL[reply.refused]);
    return reply.changed;
  }

  async onModuleDestroy(): Promise<void> {
    await this.client.close();
  }

  private async askAsBody({ caller, conversationId }: Command, json: string): Promise<CommandReply> {
    await this.conversations.head(caller, conversationId);
    const ref = await this.log.bodies.put(conversationId, json, REQUEST_PATIENCE);
    try {
      return await this.ask({ type: 'Stored', ref });
    } finally {
      // One that is left behind goes with its conversation's erasure.
      await this.log.bodies.erase(ref.key).catch(() => {});
    }
  }

  private async ask(message: CommandMessage): Promise<CommandReply> {
    for (let tries = 1; ; tries++) {
      try {
        return await firstValueFrom(
          this.client.send<CommandReply>(this.subject, message).pipe(timeout(REPLY_TIMEOUT_MS)),
        );
      } catch (error) {
        if (error instanceof TimeoutError && tries < TRIES) continue;
        const isUnsure = error instanceof TimeoutError || tries > 1;
        throw new ServiceUnavailableException(
          isUnsure
            ? 'No engine answered in time. The request may still take effect; repeat a send with the same Idempotency-Key.'
            : 'No engine is available.',
        );
      }
    }
  }
}
