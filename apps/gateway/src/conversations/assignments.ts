import { randomUUID } from 'node:crypto';
import { Injectable } from '@nestjs/common';
import { deriveId, HUMAN } from '@threadlog/events';
import type { Caller } from '@threadlog/events';
import { Conversations } from './conversations';
import { Engines } from './engines';
import { checkContent, checkIdempotencyKey } from './message-limits';
import { Tables } from './tables';

/** Hands conversations over, and answers those that a person has. The engine decides who may. */
@Injectable()
export class Assignments {
  constructor(
    private readonly conversations: Conversations,
    private readonly engines: Engines,
    private readonly tables: Tables,
  ) {}

  /** `to` is an agent, or `human`. */
  async assign(caller: Caller, conversationId: string, to: string): Promise<void> {
    const agent = to === HUMAN ? undefined : to;
    await this.engines.sendPaid(caller, { type: 'Assign', conversationId, caller, agent });
    // Waiting lets a list that follows show the change. The assignment stands even if the projector is slow.
    await this.untilListed(conversationId).catch(() => {});
  }

  /** Resolves to the id of the reply's turn, once the reply is in the log. */
  async reply(caller: Caller, conversationId: string, content: string, key?: string): Promise<string> {
    checkContent(content);
    checkIdempotencyKey(key);
    const messageId =
      key === undefined ? randomUUID() : deriveId(conversationId, 'reply', caller.userId, key);
    await this.engines.sendPaid(caller, { type: 'WriteReply', conversationId, caller, messageId, content });
    return messageId;
  }

  private async untilListed(conversationId: string): Promise<void> {
    const head = await this.conversations.headIf(conversationId, () => true);
    if (head) await this.tables.reach(head);
  }
}
