import { randomUUID } from 'node:crypto';
import { HttpException, Injectable, ServiceUnavailableException } from '@nestjs/common';
import { canHaveColleagues, EVENT_BYTES, personKey, TURN_BYTES } from '@threadlog/events';
import type {
  Caller,
  Command,
  CommandPart,
  CommandReply,
  Done,
  OfferedAgents,
  OperatorCheck,
  Refusal,
} from '@threadlog/events';
import { EngineCaller, Lines, REPLY_TIMEOUT_MS, systemClock } from '@threadlog/log';
import type { EngineReply, EngineRequest, Payer, Silence } from '@threadlog/log';
import { NatsLog } from '@threadlog/log-nats';
import { StoredBytes } from '../auth/stored-bytes';
import { LOG_IS_DOWN, STATUS_OF_REFUSAL } from '../http/errors';
import { REQUEST_PATIENCE } from './conversations';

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
  private readonly largeOnes = new Lines();

  constructor(
    private readonly log: NatsLog,
    private readonly stored: StoredBytes,
  ) {
    this.caller = new EngineCaller(log.bus, systemClock);
  }

  /** For a command that stores nothing of its sender's choosing. A refusal is thrown as its HTTP error. */
  async send(command: Command): Promise<Done> {
    return doneOrThrow(await this.deliver(command, Buffer.from(JSON.stringify(command))));
  }

  /** As `send`, out of a person's budget of bytes. A repeat or a refusal costs them nothing. */
  async sendPaid(payer: Payer, command: Command): Promise<Done> {
    const json = Buffer.from(JSON.stringify(command));
    const startsTurn = command.type === 'SendMessage' || command.type === 'WriteReply';
    const bytes = json.length + (startsTurn ? TURN_BYTES : EVENT_BYTES);
    const payAndSend = async () => {
      await this.stored.take(payer, bytes);
      const reply = await this.deliver(command, json).catch(async (error: unknown) => {
        if (error instanceof NoEngineError) await this.stored.giveBack(payer, bytes);
        throw error;
      });
      if (!mayHaveStored(reply)) await this.stored.giveBack(payer, bytes);
      return doneOrThrow(reply);
    };
    if (!this.isLarge(json)) return payAndSend();
    // Repeats that race would otherwise use up the budget together, before any had given its bytes back.
    return this.largeOnes.run(`${command.conversationId} ${personKey(payer)}`, payAndSend);
  }

  /** Those of all the engines that run now, and none if no engine does. */
  agentsFor(caller: Caller): Promise<OfferedAgents> {
    return this.ask<OfferedAgents>({ type: 'ListAgents', caller }).catch((error: unknown) => {
      if (error instanceof NoEngineError && this.log.isConnected) return { names: [], default: null };
      throw error;
    });
  }

  /** By the config as it is now, so that a role that was taken out of it opens nothing. */
  async isOperator(caller: Caller): Promise<boolean> {
    if (!canHaveColleagues(caller) || !caller.endUser?.roles.length) return false;
    return (await this.ask<OperatorCheck>({ type: 'CheckOperator', caller })).isOperator;
  }

  /** How many answer now. */
  async count(): Promise<number> {
    return (await this.log.bus.rollCall(REPLY_TIMEOUT_MS)).length;
  }

  private isLarge(json: Buffer): boolean {
    return json.length > this.log.maxMessageBytes;
  }

  private async deliver(command: Command, json: Buffer): Promise<CommandReply> {
    if (!this.isLarge(json)) return this.ask(command);
    const reply = await this.askInParts(command, json);
    if (typeof reply === 'object') return reply;
    // The engine that went silent may have carried it out, so finding none after that proves nothing.
    const second = await this.askInParts(command, json).catch(() => undefined);
    if (typeof second === 'object') return second;
    throw this.noAnswer();
  }

  private async askInParts(command: Command, json: Buffer): Promise<CommandReply | Silence> {
    const sendTo = (engineId?: string) => this.sendParts(command, json, engineId);
    return this.caller.passOn(command, await sendTo(), sendTo);
  }

  /** The engine that takes the first part gets the rest, one at a time. It is late if it goes silent, or loses any. */
  private async sendParts(
    { conversationId }: Command,
    json: Buffer,
    engineId?: string,
  ): Promise<CommandReply | Silence> {
    const size = this.log.maxMessageBytes;
    const whole = { conversationId, id: randomUUID(), count: Math.ceil(json.length / size) };
    const part = (index: number): CommandPart => {
      const base64 = json.toString('base64', index * size, (index + 1) * size);
      return { type: 'CommandPart', ...whole, index, base64 };
    };
    const sendPart = (index: number, to: string) =>
      this.log.bus.command(part(index), REQUEST_PATIENCE.patienceMs, to) as Promise<CommandReply | Silence>;
    const first = await (engineId === undefined ? this.ask<CommandReply>(part(0)) : sendPart(0, engineId));
    if (typeof first === 'string') return first;
    let reply = first;
    // No answer to one part can say that the whole is done.
    if (!('heldBy' in reply || 'refused' in reply)) return 'late';
    for (let index = 1; 'heldBy' in reply && reply.heldBy !== undefined; index++) {
      if (index === whole.count) return 'late';
      const answer = await sendPart(index, reply.heldBy);
      if (typeof answer === 'string') return 'late';
      reply = answer;
    }
    return reply;
  }

  private async ask<Reply extends EngineReply>(request: EngineRequest): Promise<Reply> {
    const answer = await this.caller.ask(request);
    if (typeof answer === 'object') return answer as Reply;
    if (answer === 'late') throw this.noAnswer();
    // Commands travel over NATS, so without it nothing is known of the engines.
    throw new NoEngineError(this.log.isConnected ? 'No engine is available.' : LOG_IS_DOWN);
  }

  private noAnswer(): ServiceUnavailableException {
    const cause = this.log.isConnected ? 'No engine answered in time.' : LOG_IS_DOWN;
    return new ServiceUnavailableException(
      `${cause} The request may still take effect; repeat a send with the same Idempotency-Key.`,
    );
  }
}

function doneOrThrow(reply: CommandReply): Done {
  if ('refused' in reply) throw new EngineRefusal(reply);
  return reply;
}

function mayHaveStored(reply: CommandReply): boolean {
  return 'refused' in reply ? reply.refused === 'unavailable' || reply.isKept === true : reply.changed;
}
