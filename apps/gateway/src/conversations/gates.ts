import { BadRequestException, HttpException, Injectable, PayloadTooLargeException } from '@nestjs/common';
import { LIMITS } from '@threadlog/events';
import type { Caller, ResolveGate } from '@threadlog/events';
import { rowsWhere } from '@threadlog/history';
import { JSON_LIMITS } from '@threadlog/turn';
import { Conversations } from './conversations';
import { Engines, unlessConflict } from './engines';
import { GateRefusals } from './gate-refusals';
import { Tables } from './tables';

type Answer = Pick<ResolveGate, 'gateId' | 'resolution' | 'arguments' | 'reason' | 'offer'> & {
  conversationId?: string;
};

@Injectable()
export class Gates {
  constructor(
    private readonly tables: Tables,
    private readonly engines: Engines,
    private readonly conversations: Conversations,
    private readonly refusals: GateRefusals,
  ) {}

  async resolve(caller: Caller, answer: Answer): Promise<void> {
    if (Buffer.byteLength(JSON.stringify(answer.arguments ?? null)) > JSON_LIMITS.bytes)
      throw new PayloadTooLargeException(
        `arguments is over the limit of 1 MiB (${JSON_LIMITS.bytes} bytes).`,
      );
    const reason = answer.reason?.trim() || undefined;
    if (reason && reason.length > LIMITS.reasonCharacters)
      throw new BadRequestException(`reason is over the limit of ${LIMITS.reasonCharacters} characters.`);
    // The table only says where to ask. The engine decides from the log.
    const conversationId =
      answer.conversationId ??
      (await this.tables.find((db) => rowsWhere(db, 'gates', { id: answer.gateId }).getOne()))
        ?.conversation_id;
    // A gate that the caller may not decide is refused in the words of one that does not exist.
    const notFound = () => this.refusals.notFound(caller, 'request_id names no gate.');
    if (conversationId === undefined || !(await this.mayAsk(caller, conversationId))) throw notFound();
    const command: ResolveGate = { type: 'ResolveGate', caller, ...answer, reason, conversationId };
    try {
      // A plain decision is small and comes once for a gate, so no budget holds it up.
      await (answer.arguments === undefined && !answer.offer
        ? this.engines.send(command)
        : this.engines.sendPaid(caller, command));
    } catch (error) {
      throw error instanceof HttpException && error.getStatus() === 404 ? notFound() : error;
    }
  }

  /** For a caller whose stream will show what came of a gate that expired, or was answered elsewhere. */
  resolveIfOpen(caller: Caller, answer: Answer): Promise<void> {
    return this.resolve(caller, answer).catch(unlessConflict);
  }

  /** A stranger's request goes no further, since even an engine's 503 would tell them that the gate exists. */
  private async mayAsk(caller: Caller, conversationId: string): Promise<boolean> {
    return caller.admin || (await this.conversations.headForColleagues(caller, conversationId)) !== undefined;
  }
}
