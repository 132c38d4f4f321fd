import { ErrorCode, NatsError } from 'nats';
import type { Delta } from '@threadlog/events';
import type { Broker } from './connection';
import { endOfTick } from './end-of-tick';

type Topic =
  | 'token-revoked'
  | 'message-sent'
  | 'conversation-started'
  | 'mission-fired'
  | 'turn-recorded'
  | 'note-added'
  | 'notice';

/** Messages over core NATS. None is stored, and nothing is lost for good when one does not arrive. */
export class Signals {
  constructor(private readonly broker: Broker) {}

  publishDelta(personKey: string, delta: Delta): void {
    const subject = this.broker.names.deltas(personKey, delta.conversation_id);
    void endOfTick().then(() => this.publish(subject, JSON.stringify(delta)));
  }

  /** Returns the function that unsubscribes. */
  onDeltas(personKey: string, handle: (delta: Delta) => void): () => void {
    const subscription = this.broker.nats.subscribe(this.broker.names.deltas(personKey, '*'), {
      callback: (error, message) => error ?? handle(message.json<Delta>()),
    });
    return () => subscription.unsubscribe();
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
      const silent: string[] = [ErrorCode.NoResponders, ErrorCode.Timeout];
      if (error instanceof NatsError && silent.includes(error.code)) return false;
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

  private subjectOf(topic: Topic): string {
    return `${this.broker.names.namespace}.gateways.${topic}`;
  }

  private publish(subject: string, text: string): void {
    try {
      this.broker.nats.publish(subject, text);
    } catch (error) {
      if (!(error instanceof NatsError)) throw error;
    }
  }
}
