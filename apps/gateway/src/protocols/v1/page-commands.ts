import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { NatsLog } from '@threadlog/log-nats';
import { deriveId, EVENT_BYTES, personKey } from '@threadlog/events';
import type { Caller } from '@threadlog/events';
import { openGates } from '@threadlog/history';
import { StoredBytes } from '../../auth/stored-bytes';
import { Conversations } from '../../conversations/conversations';
import { Gates } from '../../conversations/gates';
import { Messages } from '../../conversations/messages';
import type { OutgoingMessage } from '../../conversations/messages';
import { Tables } from '../../conversations/tables';
import { LogTail } from '../../feeds/log-tail';
import { GatewaySettings } from '../../settings';
import { readCommand } from './read-command';

const OFFERED =
  'The only commands here: /interrupt or /stop ends the turn, and yes, always or no answers a request for approval.';

/** Carries out the messages that v1's page sends as commands. None of them makes a turn. */
@Injectable()
export class PageCommands {
  constructor(
    private readonly conversations: Conversations,
    private readonly messages: Messages,
    private readonly gates: Gates,
    private readonly tables: Tables,
    private readonly tail: LogTail,
    private readonly log: NatsLog,
    private readonly stored: StoredBytes,
    private readonly settings: GatewaySettings,
  ) {}

  /** Undefined for a message that is for the model. */
  async carryOut(caller: Caller, message: OutgoingMessage): Promise<{ messageId: string } | undefined> {
    const isOnlyText = !message.uploads?.length && message.replaces === undefined;
    const command = this.settings.THREADLOG_V1_PAGE && isOnlyText ? readCommand(message.content) : undefined;
    if (!command) return undefined;
    const { idempotencyKey } = message;
    const conversationId =
      message.conversationId ?? (await this.conversations.defaultId(caller, idempotencyKey));
    await this.conversations.head(caller, conversationId);
    const reply = (text: string) =>
      this.tail.notify({ user_id: personKey(caller), conversation_id: conversationId, text });

    if (command.kind === 'other') reply(OFFERED);
    else if (command.kind === 'stop') {
      if (!(await this.messages.stop(caller, conversationId))) reply('Nothing is running.');
    } else {
      const { resolution, reason } = command;
      const gateId = await this.gateToAnswer(caller, conversationId, idempotencyKey);
      if (gateId) await this.gates.resolveIfOpen(caller, { conversationId, gateId, resolution, reason });
      else if (command.isPlainWord) return undefined;
      else reply('Nothing is waiting for approval.');
    }
    return { messageId: randomUUID() };
  }

  /** The oldest open gate, which is the one that history shows. A retry must not answer the next. */
  private async gateToAnswer(
    caller: Caller,
    conversationId: string,
    idempotencyKey?: string,
  ): Promise<string> {
    await this.tables.head(caller, conversationId);
    const [gate] = await this.tables.read((db) => openGates(db, { conversationId, limit: 1 }));
    const gateId = gate?.id ?? '';
    if (idempotencyKey === undefined) return gateId;
    await this.stored.take(caller, EVENT_BYTES);
    return this.log.state.putIfAbsent(
      `answered.${deriveId(conversationId, caller.userId, idempotencyKey)}`,
      gateId,
    );
  }
}
