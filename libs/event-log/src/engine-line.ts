import { RequestStrategy } from 'nats';
import type { CommandMessage, CommandReply } from '@threadlog/events';
import type { Broker } from './connection';
import { endOfTick } from './end-of-tick';
import { silenceOf } from './errors';

/** Reaches one engine by its id, over core NATS. */
export class EngineLine {
  constructor(private readonly broker: Broker) {}

  /** The ids of the engines that answer. It waits up to `waitMs` for the first, and a moment for any other. */
  async rollCall(waitMs: number): Promise<string[]> {
    const { nats, names } = this.broker;
    const options = { strategy: RequestStrategy.JitterTimer, maxWait: waitMs };
    const ids: string[] = [];
    try {
      for await (const answer of await nats.requestMany(names.allEngines('roll-call'), '', options))
        ids.push(answer.string());
    } catch (error) {
      if (!silenceOf(error)) throw error;
    }
    return ids;
  }

  /** An engine that is `late` may still carry the command out. One that is `absent` never got it. */
  async command(
    engineId: string,
    command: CommandMessage,
    timeout: number,
  ): Promise<CommandReply | 'absent' | 'late'> {
    const { requests, names } = this.broker;
    await endOfTick();
    try {
      const subject = names.forEngine(engineId, 'commands');
      return (await requests.ask(subject, Buffer.from(JSON.stringify(command)), timeout)).json();
    } catch (error) {
      const silence = silenceOf(error);
      if (silence) return silence;
      throw error;
    }
  }

  /** Takes commands and answers roll calls, until the function that it returns is called. */
  serve(engineId: string, handle: (command: CommandMessage) => Promise<CommandReply>): () => void {
    const { nats, names } = this.broker;
    const subscriptions = [
      nats.subscribe(names.forEngine(engineId, 'commands'), {
        callback: (error, message) => {
          if (error) return;
          void handle(message.json()).then(async (reply) => {
            await endOfTick();
            if (!nats.isClosed()) message.respond(Buffer.from(JSON.stringify(reply)));
          });
        },
      }),
      nats.subscribe(names.allEngines('roll-call'), {
        callback: (error, message) => error ?? message.respond(engineId),
      }),
    ];
    return () => subscriptions.forEach((subscription) => subscription.unsubscribe());
  }
}
