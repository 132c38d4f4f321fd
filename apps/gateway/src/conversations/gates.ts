import { BadRequestException, Injectable, NotFoundException, PayloadTooLargeException } from '@nestjs/common';
import { LIMITS } from '@threadlog/events';
import type { Caller, ResolveGate } from '@threadlog/events';
import { rowsWhere } from '@threadlog/history';
import { JSON_LIMITS } from '@threadlog/turn';
import { Engines, unlessConflict } from './engines';
import { Tables } from './tables';

type Answer = Pick<ResolveGate, 'gateId' | 'resolution' | 'arguments' | 'reason'> & {
  conversationId?: string;
};

@Injectable()
export class Gates {
  constructor(
    private readonly tables: Tables,
    private readonly engines: Engines,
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
    if (conversationId === undefined) throw new NotFoundException('request_id names no gate.');
    await this.engines.send({ type: 'ResolveGate', caller, ...answer, reason, conversationId });
  }

  /** For a caller whose stream will show what came of a gate that expired, or was answered elsewhere. */
  resolveIfOpen(caller: Caller, answer: Answer): Promise<void> {
    return this.resolve(caller, answer).catch(unlessConflict);
  }
}
