import { once } from 'es-toolkit/function';
import { createInbox, NatsError, RequestStrategy } from 'nats';
import type { Msg } from 'nats';
import type { Delta } from '@threadlog/events';
import type { Bus, EngineReply, EngineRequest, Silence, Topic, Unsubscribe } from '@threadlog/log';
import type { Broker } from './connection';
import { addToBurst } from './delta-burst';
import { endOfTick } from './end-of-tick';
import { silenceOf } from './errors';
import { listen } from './listen';

interface TextWanted {
  personKey: string;
  conversationId?: string;
}

/** The bus, over core NATS. */
export class NatsBus implements Bus {
  /** By conversation, until the end of this tick. */
  private readonly unsent = new Map<string, { personKey: string; deltas: Delta[] }>();

  constructor(private readonly broker: Broker) {}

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

  async command(
    request: EngineRequest,
    timeoutMs: number,
    engineId?: string,
  ): Promise<EngineReply | Silence> {
    const { names } = this.broker;
    const subject = engineId ? names.forEngine(engineId, 'commands') : names.allEngines('commands');
    await endOfTick();
    const answer = await this.ask(subject, JSON.stringify(request), timeoutMs);
    return typeof answer === 'string' ? answer : answer.json<EngineReply>();
  }

  takeCommands(engineId: string, handle: (request: EngineRequest) => Promise<EngineReply>): Unsubscribe {
    const { broker } = this;
    const { names } = broker;
    const answer = (message: Msg) =>
      void handle(message.json()).then(async (reply) => {
        await endOfTick();
        if (message.reply) this.publish(message.reply, JSON.stringify(reply));
      });
    const subscriptions = [
      listen(broker, names.forEngine(engineId, 'commands'), answer),
      listen(broker, names.allEngines('commands'), answer, 'engines'),
      listen(broker, names.allEngines('roll-call'), (message) => message.respond(engineId)),
    ];
    return () => subscriptions.forEach((unsubscribe) => unsubscribe());
  }

  async nudge(engineId: string, conversationId: string, timeoutMs: number): Promise<boolean> {
    const answer = await this.ask(this.broker.names.engine(engineId), conversationId, timeoutMs);
    return typeof answer !== 'string';
  }

  onNudge(engineId: string, handle: (conversationId: string) => void): Unsubscribe {
    return listen(this.broker, this.broker.names.engine(engineId), (message) => {
      message.respond();
      handle(message.string());
    });
  }

  publishDelta(personKey: string, delta: Delta): void {
    if (this.unsent.size === 0) void endOfTick().then(() => this.sendDeltas());
    const burst = this.unsent.get(delta.conversation_id);
    if (burst) addToBurst(burst.deltas, delta);
    else this.unsent.set(delta.conversation_id, { personKey, deltas: [delta] });
  }

  onDeltas(personKey: string, handle: (delta: Delta) => void): Unsubscribe {
    return listen(this.broker, this.broker.names.deltas(personKey, '*'), (message) => handle(message.json()));
  }

  askerForText(personKey: string, handle: (delta: Delta) => void, signal: AbortSignal) {
    const replySubject = once(() => {
      const inbox = createInbox();
      const unsubscribe = listen(this.broker, inbox, (message) => {
        // An empty message says that no engine listens.
        if (message.data.length > 0) handle(message.json());
      });
      signal.addEventListener('abort', unsubscribe, { once: true });
      return inbox;
    });
    return (conversationId?: string): void => {
      if (signal.aborted) return;
      const wanted: TextWanted = { personKey, conversationId };
      this.publish(this.broker.names.allEngines('text'), JSON.stringify(wanted), replySubject());
    };
  }

  onAskForText(soFar: (personKey: string, conversationId?: string) => Delta[]): Unsubscribe {
    return listen(this.broker, this.broker.names.allEngines('text'), (message) => {
      const { reply } = message;
      if (!reply) return;
      const { personKey, conversationId } = message.json<TextWanted>();
      // So that the answer keeps its place among the live deltas.
      this.sendDeltas();
      for (const delta of soFar(personKey, conversationId)) this.publish(reply, JSON.stringify(delta));
    });
  }

  announce(topic: Topic, text: string): void {
    this.publish(this.subjectOf(topic), text);
  }

  onAnnouncement(topic: Topic, handle: (text: string) => void): Unsubscribe {
    return listen(this.broker, this.subjectOf(topic), (message) => handle(message.string()));
  }

  private sendDeltas(): void {
    for (const [conversationId, { personKey, deltas }] of this.unsent) {
      const subject = this.broker.names.deltas(personKey, conversationId);
      for (const delta of deltas) this.publish(subject, JSON.stringify(delta));
    }
    this.unsent.clear();
  }

  private subjectOf(topic: Topic): string {
    return `${this.broker.names.namespace}.gateways.${topic}`;
  }

  private async ask(subject: string, text: string, timeout: number): Promise<Msg | Silence> {
    try {
      return await this.broker.nats.request(subject, Buffer.from(text), { timeout });
    } catch (error) {
      const silence = silenceOf(error);
      if (silence) return silence;
      throw error;
    }
  }

  private publish(subject: string, text: string, reply?: string): void {
    try {
      this.broker.nats.publish(subject, Buffer.from(text), { reply });
    } catch (error) {
      if (!(error instanceof NatsError)) throw error;
    }
  }
}
