import { randomUUID } from 'node:crypto';
import { BadRequestException, Injectable, PayloadTooLargeException } from '@nestjs/common';
import { deriveId, LIMITS } from '@threadlog/events';
import type { Caller, SendMessage } from '@threadlog/events';
import { Conversations } from './conversations';
import { Engines } from './engines';
import { Files } from './files';
import { checkUploads } from './uploads';
import type { Upload } from './uploads';

export interface OutgoingMessage extends Pick<
  SendMessage,
  'content' | 'agent' | 'tools' | 'missionChain' | 'replaces' | 'page' | 'trace'
> {
  /** The user's active conversation, if absent. */
  conversationId?: string;
  idempotencyKey?: string;
  uploads?: Upload[];
}

const MAX_KEY_LENGTH = 255;

export const turnIdOfKey = (conversationId: string, { userId }: Caller, key: string) =>
  deriveId(conversationId, 'message', userId, key);

@Injectable()
export class Messages {
  constructor(
    private readonly conversations: Conversations,
    private readonly engines: Engines,
    private readonly files: Files,
  ) {}

  /** Resolves once the message is in the log. Its id is also its turn's. */
  async send(caller: Caller, message: OutgoingMessage): Promise<{ messageId: string; isNew: boolean }> {
    const {
      idempotencyKey: key,
      content,
      agent,
      tools,
      missionChain,
      replaces,
      page,
      uploads = [],
    } = message;
    if (content.trim() === '' && uploads.length === 0)
      throw new BadRequestException('content must not be empty');
    if (Buffer.byteLength(content) > LIMITS.messageBytes) {
      throw new PayloadTooLargeException(
        `content is over the limit of 1 MiB (${LIMITS.messageBytes} bytes).`,
      );
    }
    if (key !== undefined && (key === '' || key.length > MAX_KEY_LENGTH)) {
      throw new BadRequestException(`Idempotency-Key must have 1 to ${MAX_KEY_LENGTH} characters.`);
    }
    if (page && page.id.length > MAX_KEY_LENGTH)
      throw new BadRequestException(`A message's id must have at most ${MAX_KEY_LENGTH} characters.`);
    const checked = await checkUploads(uploads);
    const conversationId = message.conversationId ?? (await this.conversations.defaultId(caller, key));
    const messageId = key === undefined ? randomUUID() : turnIdOfKey(conversationId, caller, key);
    const files = await this.files.store(caller, conversationId, checked);
    const fields = { content, agent, tools, missionChain, replaces, page, files, trace: message.trace };
    const done = await this.engines.send({
      type: 'SendMessage',
      conversationId,
      caller,
      messageId,
      ...fields,
    });
    return { messageId: done.turnId ?? messageId, isNew: done.changed };
  }

  /** Whether there was a thread to stop, or a message to withdraw. */
  async stop(caller: Caller, conversationId: string, turnId?: string): Promise<boolean> {
    const { event } = await this.conversations.head(caller, conversationId);
    const stop = { type: 'StopThread', conversationId, caller, atVersion: event.version, turnId } as const;
    return (await this.engines.send(stop)).changed;
  }
}
