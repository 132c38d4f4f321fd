import { BadRequestException, Injectable, NotFoundException } from '@nestjs/common';
import type { Shape } from '@threadlog/api';
import { conversationOfToken, hashOfToken, NO_CALLBACK, ownerOf } from '@threadlog/events';
import type { CallBack, Caller, Owner, SuppliedResult, SupplyResult } from '@threadlog/events';
import { outputText } from '@threadlog/turn';
import { Conversations } from './conversations';
import { Engines } from './engines';

/** As a tool's own result: a string stays as it is, and anything else is JSON. */
export const outputOf = (value: unknown): SuppliedResult => ({
  output: outputText(value),
});

/** Many programs send both fields, and null in the one that does not apply. */
export function resultIn({ output, error }: Shape<'ResultDto'>): SuppliedResult {
  if (error === undefined && output !== undefined) return outputOf(output);
  if (error !== undefined && (output ?? null) === null) return { error };
  throw new BadRequestException('The body must have either output or error.');
}

/** Hands results to the calls that wait for them. */
@Injectable()
export class Results {
  constructor(
    private readonly conversations: Conversations,
    private readonly engines: Engines,
  ) {}

  async supply(
    caller: Caller,
    conversationId: string,
    callId: string,
    result: SuppliedResult,
    ofPage?: Pick<SupplyResult, 'offer' | 'hasMovedOn'>,
  ): Promise<void> {
    const { event } = await this.conversations.head(caller, conversationId);
    await this.engines.sendPaid(caller, {
      type: 'SupplyResult',
      caller,
      conversationId,
      callId,
      result,
      ...ofPage,
      atVersion: event.version,
    });
  }

  /** Gives the conversation's owner, or throws the refusal of a wrong token. Without a result it changes nothing. */
  async callBack(token: string, result?: SuppliedResult): Promise<Owner> {
    const named = conversationOfToken(token);
    const head = named && (await this.conversations.headIf(named, () => true));
    if (!head) throw new NotFoundException(NO_CALLBACK.message);
    const { conversationId, event } = head;
    const owner = ownerOf(event);
    const tokenHash = hashOfToken(token);
    const command: CallBack = {
      type: 'CallBack',
      conversationId,
      tokenHash,
      result,
      atVersion: event.version,
    };
    await (result ? this.engines.sendPaid(owner, command) : this.engines.send(command));
    return owner;
  }
}
