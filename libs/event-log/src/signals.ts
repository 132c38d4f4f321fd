import { once } from 'es-toolkit/function';
import { createInbox, NatsError } from 'nats';
import type { Delta } from '@threadlog/events';
import type { Broker } from './connection';
import { addToBurst } from './delta-burst';
import { endOfTick } from './end-of-tick';
import { silenceOf } from './errors';

type Topic =
  | 'token-revoked'
  | 'message-sent'
  | 'conversation-started'
  | 'mission-fired'
  | 'turn-recorded'
  | 'note-added'
  | 'notice';

interface TextWanted {
  personKey: string;
  conversationId?: string;
}

/** Messages over core NATS. None is stored, and nothing is lost for good when one does not arrive. */
export class Signals {
  /** By conversation, until the end of this tick. */
  private readonly unsent = new Map<string, { personKey: string; deltas: Delta[] }>();

  constructor(private readonly broker: Broker) {}

  publishDelta(personKey: string, delta: Delta): void {
    if (this.unsent.size === 0) void endOfTick().then(() => this.sendDeltas());
    const burst = this.unsent.get(delta.conversation_id);
    if (burst) addToBurst(burst.deltas, delta);
    else this.unsent.set(delta.conversation_id, { personKey, deltas: [delta] });
  }

  /** Returns the function that unsubscribes. */
  onDeltas(personKey: string, handle: (delta: Delta) => void): () => void {
    const subscription = this.broker.nats.subscribe(this.broker.names.deltas(personKey, '*'), {
      callback: (error, message) => error ?? handle(message.json<Delta>()),
    });
    return () => subscription.unsubscribe();
  }

  /**
   * Gives the function that asks every engine for the text so far of a person's steps, in one conversation or in all.
   * The answers go to `handle`, in order with those engines' other deltas, until the signal aborts.
   */
  askerForText(personKey: string, handle: (delta: Delta) => void, signal: AbortSignal) {
    const { nats, names } = this.broker;
    const replySubject = once(() => {
      const subscription = nats.subscribe(createInbox(), {
        callback: (error, message) => error ?? (message.data.length > 0 && handle(message.json<Delta>())),
      });
      signal.addEventListener('abort', () => subscription.unsubscribe(), { once: true });
      return subscription.getSubject();
    });
    return (conversationId?: string): void => {
      if (signal.aborted) return;
      const wanted: TextWanted = { personKey, conversationId };
      this.publish(names.allEngines('text'), JSON.stringify(wanted), replySubject());
    };
  }

  onAskForText(soFar: (personKey: string, conversationId?: string) => Delta[]): void {
    this.broker.nats.subscribe(this.broker.names.allEngines('text'), {
      callback: (error, message) => {
        const { reply } = message;
        if (error || !reply) return;
        const { personKey, conversationId } = message.json<TextWanted>();
        // So that the answer keeps its place among the live deltas.
        this.sendDeltas();
        for (const delta of soFar(personKey, conversationId)) this.publish(reply, JSON.stringify(delta));
      },
    });
  }

  /** Tells every gateway that listens. */
  announce(topic: Topic, text: string): void {
    this.publish(this.subjectOf(topic), text);
  }

  onAnnouncement(topic: Topic, handle: (text: string) => void): void {
    this.broker.nats.subscribe(this.subjectOf(topic), {
      callback: (error, message) => error ?? handle(message.string()),
    });
  }

  /** Asks an engine to look at a conversation. True if it answered, so it is alive. */
  async nudge(engineId: string, conversationId: string, timeoutMs: number): Promise<boolean> {
    const { nats, names } = this.broker;
    try {
      await nats.request(names.engine(engineId), conversationId, { timeout: timeoutMs });
      return true;
    } catch (error) {
      if (silenceOf(error)) return false;
      throw error;
    }
  }

  onNudge(engineId: string, handle: (conversationId: string) => void): void {
    this.broker.nats.subscribe(this.broker.names.engine(engineId), {
      callback: (error, message) => {
        if (error) return;
        message.respond();
        handle(message.string());
      },
    });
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

  private publish(subject: string, text: string, reply?: string): void {
    try {
      this.broker.nats.publish(subject, Buffer.from(text), { reply });
    } catch (error) {
      if (!(error instanceof NatsError)) throw error;
    }
  }
}
