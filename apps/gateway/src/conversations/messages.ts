import { randomUUID } from 'node:crypto';
import { BadRequestException, Injectable, PayloadTooLargeException } from '@nestjs/common';
import { omit } from 'es-toolkit/object';
import { deriveId, LIMITS, personKey } from '@threadlog/events';
import type { Caller, SendMessage } from '@threadlog/events';
import { Conversations } from './conversations';
import { Engines } from './engines';
import { Files } from './files';
import { checkUploads } from './uploads';
import type { CheckedUpload, Upload } from './uploads';

export interface OutgoingMessage extends Pick<
  SendMessage,
  'content' | 'agent' | 'tools' | 'missionChain' | 'replaces' | 'page' | 'trace'
> {
  /** The user's active conversation, if absent. */
  conversationId?: string;
  idempotencyKey?: string;
  uploads?: Upload[];
}

interface Sent {
  messageId: string;
  isNew: boolean;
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
  async send(caller: Caller, message: OutgoingMessage): Promise<Sent> {
    const uploads = await checkMessage(message);
    const conversationId =
      message.conversationId ?? (await this.conversations.defaultId(caller, message.idempotencyKey));
    return this.deliver(caller, conversationId, message, uploads);
  }

  /** Makes a conversation for the message, but only once an engine has said that it would take it. */
  async sendFirst(caller: Caller, message: OutgoingMessage): Promise<Sent & { conversationId: string }> {
    const uploads = await checkMessage(message);
    const { agent, idempotencyKey: key = randomUUID() } = message;
    const idOf = (generation: number) => deriveId('first message', personKey(caller), key, generation);
    const files = uploads.map((upload) => omit(upload, ['bytes']));
    await this.engines.send({ type: 'CheckAgent', conversationId: idOf(0), caller, agent, files });
    const { conversationId } = await this.conversations.lasting(caller, idOf, 'thread');
    return { conversationId, ...(await this.deliver(caller, conversationId, message, uploads)) };
  }

  /** Whether there was a thread to stop, or a message to withdraw. */
  async stop(caller: Caller, conversationId: string, turnId?: string): Promise<boolean> {
    const { event } = await this.conversations.head(caller, conversationId);
    const stop = { type: 'StopThread', conversationId, caller, atVersion: event.version, turnId } as const;
    return (await this.engines.send(stop)).changed;
  }

  private async deliver(
    caller: Caller,
    conversationId: string,
    { idempotencyKey: key, content, agent, tools, missionChain, replaces, page, trace }: OutgoingMessage,
    uploads: CheckedUpload[],
  ): Promise<Sent> {
    const messageId = key === undefined ? randomUUID() : turnIdOfKey(conversationId, caller, key);
    const files = await this.files.store(caller, conversationId, uploads);
    const fields = { content, agent, tools, missionChain, replaces, page, files, trace };
    const done = await this.engines.send({
      type: 'SendMessage',
      conversationId,
      caller,
      messageId,
      ...fields,
    });
    return { messageId: done.turnId ?? messageId, isNew: done.changed };
  }
}

function checkMessage({ content, idempotencyKey: key, page, uploads = [] }: OutgoingMessage) {
  if (content.trim() === '' && uploads.length === 0)
    throw new BadRequestException('content must not be empty');
  if (Buffer.byteLength(content) > LIMITS.messageBytes) {
    throw new PayloadTooLargeException(`content is over the limit of 1 MiB (${LIMITS.messageBytes} bytes).`);
  }
  if (key !== undefined && (key === '' || key.length > MAX_KEY_LENGTH)) {
    throw new BadRequestException(`Idempotency-Key must have 1 to ${MAX_KEY_LENGTH} characters.`);
  }
  if (page && page.id.length > MAX_KEY_LENGTH)
    throw new BadRequestException(`A message's id must have at most ${MAX_KEY_LENGTH} characters.`);
  return checkUploads(uploads);
}
