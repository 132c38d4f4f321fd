import { randomUUID } from 'node:crypto';
import { BadRequestException, Injectable, PayloadTooLargeException } from '@nestjs/common';
import { deriveId, LIMITS } from '@threadlog/events';
import type { Caller, SendMessage } from '@threadlog/events';
import { Conversations } from './conversations';
import { Engines } from './engines';

export interface OutgoingMessage extends Pick<SendMessage, 'content' | 'agent' | 'tools' | 'missionChain'> {
  /** The user's active conversation, if absent. */
  conversationId?: string;
  idempotencyKey?: string;
}

const MAX_KEY_LENGTH = 255;

@Injectable()
export class Messages {
  constructor(
    private readonly conversations: Conversations,
    private readonly engines: Engines,
  ) {}

  /** Resolves once the message is in the log. Its id is also its turn's. */
  async send(caller: Caller, message: OutgoingMessage): Promise<{ messageId: string; isNew: boolean }> {
    const { idempotencyKey: key, content, agent, tools, missionChain } = message;
    if (Buffer.byteLength(content) > LIMITS.messageBytes) {
      throw new PayloadTooLargeException(
        `content is over the limit of 1 MiB (${LIMITS.messageBytes} bytes).`,
      );
    }
    if (key !== undefined && (key === '' || key.length > MAX_KEY_LENGTH)) {
      throw new BadRequestException(`Idempotency-Key must have 1 to ${MAX_KEY_LENGTH} characters.`);
    }
    const conversationId = message.conversationId ?? (await this.conversations.defaultId(caller, key));
    const messageId =
      key === undefined ? randomUUID() : deriveId(conversationId, 'message', caller.userId, key);
    const fields = { content, agent, tools, missionChain };
    const isNew = await this.engines.send({
      type: 'SendMessage',
      conversationId,
      caller,
      messageId,
      ...fields,
    });
    return { messageId, isNew };
  }

  /** Whether there was a thread to stop. */
  async stop(caller: Caller, conversationId: string): Promise<boolean> {
    const { event } = await this.conversations.head(caller, conversationId);
    return this.engines.send({ type: 'StopThread', conversationId, caller, atVersion: event.version });
  }
}
