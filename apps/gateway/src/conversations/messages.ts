import { randomUUID } from 'node:crypto';
import { BadRequestException, Injectable, PayloadTooLargeException } from '@nestjs/common';
import { sumBy } from 'es-toolkit/math';
import { omit, pick } from 'es-toolkit/object';
import type { Shape } from '@threadlog/api';
import { deriveId, LIMITS, personKey, TURN_BYTES } from '@threadlog/events';
import type { Caller, Done, SendMessage } from '@threadlog/events';
import { Lines } from '@threadlog/log';
import { StoredBytes } from '../auth/stored-bytes';
import { Conversations } from './conversations';
import { Engines } from './engines';
import { Files, namedFile } from './files';
import { asksToSteer, fitsWithMessage } from './message-json';
import { checkContent, checkIdempotencyKey, MAX_KEY_LENGTH } from './message-limits';
import { checkUploads, uploadsIn } from './uploads';
import type { CheckedUpload, Upload } from './uploads';

const SENT_AS_THEY_ARE = [
  'content',
  'agent',
  'isSteer',
  'tools',
  'missionChain',
  'replaces',
  'page',
  'pageValues',
  'metadata',
  'outputSchema',
  'trace',
] as const;

export interface OutgoingMessage extends Pick<SendMessage, (typeof SENT_AS_THEY_ARE)[number]> {
  /** The user's active conversation, if absent. */
  conversationId?: string;
  idempotencyKey?: string;
  uploads?: Upload[];
}

interface Sent {
  messageId: string;
  isNew: boolean;
}

export const turnIdOfKey = (conversationId: string, { userId }: Caller, key: string) =>
  deriveId(conversationId, 'message', userId, key);

/** A request's `page` is the message's `pageValues`, since `page` is what a chat protocol says of it. */
export function messageIn(fields: Shape<'MessageDto'>): OutgoingMessage {
  const { content, agent, tools, replaces, page: pageValues, metadata } = fields;
  const isSteer = asksToSteer(fields);
  return { content, agent, isSteer, tools, replaces, pageValues, metadata, uploads: uploadsIn(fields) };
}

@Injectable()
export class Messages {
  /** By message, so that a repeat finds the first try in the log, and is not charged for its files. */
  private readonly withFiles = new Lines();

  constructor(
    private readonly conversations: Conversations,
    private readonly engines: Engines,
    private readonly files: Files,
    private readonly stored: StoredBytes,
  ) {}

  /** Resolves once the message is in the log. Its id is also its turn's. */
  async send(caller: Caller, message: OutgoingMessage): Promise<Sent> {
    const uploads = await checkMessage(message);
    const conversationId =
      message.conversationId ?? (await this.conversations.defaultId(caller, message.idempotencyKey));
    return this.deliver(commandOf(caller, conversationId, message), uploads);
  }

  /** Makes a conversation for the message, but only once an engine has said that it would take it. */
  async sendFirst(caller: Caller, message: OutgoingMessage): Promise<Sent & { conversationId: string }> {
    const uploads = await checkMessage(message);
    const { agent, outputSchema, idempotencyKey: key = randomUUID() } = message;
    const idOf = (generation: number) => deriveId('first message', personKey(caller), key, generation);
    const files = uploads.map((upload) => omit(upload, ['bytes']));
    const { hasHook } = await this.engines.send({
      type: 'CheckAgent',
      conversationId: idOf(0),
      caller,
      agent,
      files,
      outputSchema,
    });
    const fileBytes = sumBy(uploads, ({ bytes }) => bytes.length);
    await this.stored.check(caller, fileBytes + Buffer.byteLength(message.content) + TURN_BYTES);
    const first = commandOf(caller, idOf(0), message);
    if (hasHook) {
      const named = uploads.map((upload) => namedFile(first.conversationId, upload).file);
      await this.engines.send({ ...first, type: 'CheckMessage', isFirst: true, files: named });
    }
    const { conversationId } = await this.conversations.lasting(caller, idOf, 'thread');
    const command =
      conversationId === first.conversationId ? first : commandOf(caller, conversationId, message);
    return { conversationId, ...(await this.deliver(command, uploads)) };
  }

  /** Whether there was a thread to stop, or a message to withdraw. */
  async stop(caller: Caller, conversationId: string, turnId?: string): Promise<boolean> {
    const { event } = await this.conversations.head(caller, conversationId);
    const stop = { type: 'StopThread', conversationId, caller, atVersion: event.version, turnId } as const;
    return (await this.engines.send(stop)).changed;
  }

  private async deliver(command: SendMessage, uploads: CheckedUpload[]): Promise<Sent> {
    const { caller, messageId } = command;
    const done = await (uploads.length === 0
      ? this.engines.sendPaid(caller, command)
      : this.withFiles.run(`${messageId} ${personKey(caller)}`, () => this.sendWithFiles(command, uploads)));
    return { messageId: done.turnId ?? messageId, isNew: done.changed };
  }

  /** An engine is asked first, so nothing is stored for a repeat, a refusal or a blocked message, and nothing has to be erased. */
  private async sendWithFiles(message: SendMessage, uploads: CheckedUpload[]): Promise<Done> {
    const named = uploads.map((upload) => namedFile(message.conversationId, upload));
    const command = { ...message, files: named.map(({ file }) => file) };
    const checked = await this.engines.send({ ...command, type: 'CheckMessage' });
    const isRepeat = checked.turnId !== undefined;
    if (isRepeat) return checked;
    if (checked.isBlocked) return this.engines.sendPaid(command.caller, { ...command, wasBlocked: true });
    const bodies = named.map(({ body }) => body);
    await this.files.store(command.caller, bodies);
    return this.engines.sendPaid(command.caller, command);
  }
}

function commandOf(caller: Caller, conversationId: string, message: OutgoingMessage): SendMessage {
  const { idempotencyKey: key } = message;
  const messageId = key === undefined ? randomUUID() : turnIdOfKey(conversationId, caller, key);
  return { type: 'SendMessage', conversationId, caller, messageId, ...pick(message, SENT_AS_THEY_ARE) };
}

function checkMessage(message: OutgoingMessage) {
  const { content, idempotencyKey: key, page, uploads = [] } = message;
  checkContent(content, uploads.length > 0);
  checkIdempotencyKey(key);
  if (page && page.id.length > MAX_KEY_LENGTH)
    throw new BadRequestException(`A message's id must have at most ${MAX_KEY_LENGTH} characters.`);
  const values = { page: message.pageValues, metadata: message.metadata, output: message.outputSchema };
  for (const [field, value] of Object.entries(values)) {
    if (value && !fitsWithMessage(value))
      throw new PayloadTooLargeException(
        `${field} is over the limit of 16 KiB (${LIMITS.messageJsonBytes} bytes) as JSON.`,
      );
  }
  return checkUploads(uploads);
}
