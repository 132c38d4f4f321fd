import { HttpException, Injectable, NotFoundException, PayloadTooLargeException } from '@nestjs/common';
import type { Caller, ResolveGate } from '@threadlog/events';
import { rowsWhere } from '@threadlog/history';
import { JSON_LIMITS } from '@threadlog/turn';
import { Engines } from './engines';
import { Tables } from './tables';

type Answer = Pick<ResolveGate, 'gateId' | 'resolution' | 'arguments'> & { conversationId?: string };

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
    // The table only says where to ask. The engine decides from the log.
    const conversationId =
      answer.conversationId ??
      (await this.tables.find((db) => rowsWhere(db, 'gates', { id: answer.gateId }).getOne()))
        ?.conversation_id;
    if (conversationId === undefined) throw new NotFoundException('request_id names no gate.');
    await this.engines.send({ type: 'ResolveGate', caller, ...answer, conversationId });
  }

  /** For a caller whose stream will show what came of a gate that expired, or was answered elsewhere. */
  resolveIfOpen(caller: Caller, answer: Answer): Promise<void> {
    return this.resolve(caller, answer).catch((error: unknown) => {
      if (!(error instanceof HttpException && error.getStatus() === 409)) throw error;
    });
  }
}
