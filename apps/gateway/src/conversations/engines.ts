import { HttpException, Injectable, ServiceUnavailableException } from '@nestjs/common';
import type { Caller, Command, CommandReply, Done, OfferedAgents, Refusal } from '@threadlog/events';
import { EngineCaller, REPLY_TIMEOUT_MS, systemClock } from '@threadlog/log';
import type { EngineReply, EngineRequest } from '@threadlog/log';
import { NatsLog } from '@threadlog/log-nats';
import { LOG_IS_DOWN, STATUS_OF_REFUSAL } from '../http/errors';
import { Conversations, REQUEST_PATIENCE, threadNotFound } from './conversations';

/** No engine got the command. */
class NoEngineError extends ServiceUnavailableException {}

class EngineRefusal extends HttpException {
  constructor(readonly refusal: Refusal) {
    super(refusal.message, STATUS_OF_REFUSAL[refusal.refused]);
  }
}

/** Passes over the refusal of an answer to something that has closed in another way. */
export function unlessConflict(error: unknown): void {
  const code = error instanceof EngineRefusal && error.refusal.refused;
  if (code !== 'gate_closed' && code !== 'call_not_waiting') throw error;
}

/** Sends commands to the engines, and turns what goes wrong into HTTP errors. */
@Injectable()
export class Engines {
  private readonly caller: EngineCaller;

  constructor(
    private readonly log: NatsLog,
    private readonly conversations: Conversations,
  ) {
    this.caller = new EngineCaller(log.bus, systemClock);
  }

  /** A refusal is thrown as its HTTP error. */
  async send(command: Command): Promise<Done> {
    const json = JSON.stringify(command);
    const isLarge = Buffer.byteLength(json) > this.log.maxMessageBytes;
    const asking = isLarge ? this.askAsBody(command, json) : this.ask<CommandReply>(command);
    const reply = await asking.catch(async (error: unknown) => {
      // Each retry during an outage would otherwise leave another copy of a message's files.
      if (error instanceof NoEngineError && command.type === 'SendMessage')
        await this.log.bodies.eraseUnused(command);
      throw error;
    });
    if ('refused' in reply) throw new EngineRefusal(reply);
    return reply;
  }

  agentsFor(caller: Caller): Promise<OfferedAgents> {
    return this.ask({ type: 'ListAgents', caller });
  }

  /** How many answer now. */
  async count(): Promise<number> {
    return (await this.log.bus.rollCall(REPLY_TIMEOUT_MS)).length;
  }

  /** This only keeps strangers from storing bodies. The engine decides on the command itself. */
  private async checkSender(command: Command): Promise<void> {
    if (command.type === 'CallBack') return void (await this.send({ ...command, result: undefined }));
    const { type, caller, conversationId } = command;
    const headFor = type === 'ResolveGate' ? 'headForGates' : 'visibleHead';
    if (!(await this.conversations[headFor](caller, conversationId))) throw threadNotFound();
  }

  private async askAsBody(command: Command, json: string): Promise<CommandReply> {
    await this.checkSender(command);
    const ref = await this.log.bodies.put(command.conversationId, json, REQUEST_PATIENCE);
    try {
      return await this.ask({ type: 'Stored', ref });
    } finally {
      // A body that is left behind goes with its conversation's erasure.
      await this.log.bodies.erase(ref.key).catch(() => {});
    }
  }

  private async ask<Reply extends EngineReply>(request: EngineRequest): Promise<Reply> {
    const answer = await this.caller.ask(request);
    if (typeof answer === 'object') return answer as Reply;
    // Commands travel over NATS, so without it nothing is known of the engines.
    const { isConnected } = this.log;
    if (answer === 'absent') throw new NoEngineError(isConnected ? 'No engine is available.' : LOG_IS_DOWN);
    const cause = isConnected ? 'No engine answered in time.' : LOG_IS_DOWN;
    throw new ServiceUnavailableException(
      `${cause} The request may still take effect; repeat a send with the same Idempotency-Key.`,
    );
  }
}
