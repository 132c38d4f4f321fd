import { createInbox, ErrorCode, NatsError } from 'nats';
import type { Msg, MsgHdrs, NatsConnection } from 'nats';

interface Open {
  subject: string;
  settle: (outcome: Msg | NatsError) => void;
}

const NO_RESPONDERS = 503;

/**
 * Requests for the hot paths, which fail as the client's own do.
 * The client builds an error with a stack trace for every request, also for one that succeeds.
 */
export class Requests {
  private readonly inbox = createInbox();
  private readonly open = new Map<string, Open>();
  private count = 0;
  private isListening = false;

  constructor(private readonly nats: NatsConnection) {
    void this.failWhenForbidden();
    void nats.closed().then(() => this.fail(NatsError.errorForCode(ErrorCode.Timeout)));
  }

  ask(subject: string, payload: Uint8Array, timeoutMs: number, headers?: MsgHdrs): Promise<Msg> {
    return new Promise((resolve, reject) => {
      if (!this.isListening) this.listen();
      const reply = `${this.inbox}.${++this.count}`;
      this.nats.publish(subject, payload, { reply, headers });
      const timer = setTimeout(() => settle(NatsError.errorForCode(ErrorCode.Timeout)), timeoutMs);
      const settle = (outcome: Msg | NatsError) => {
        clearTimeout(timer);
        this.open.delete(reply);
        if (outcome instanceof NatsError) reject(outcome);
        else resolve(outcome);
      };
      this.open.set(reply, { subject, settle });
    });
  }

  private listen(): void {
    this.nats.subscribe(`${this.inbox}.*`, {
      callback: (error, message) => {
        if (error) {
          this.isListening = false;
          return this.fail(error);
        }
        const isUnheard = message.data.length === 0 && message.headers?.code === NO_RESPONDERS;
        this.open
          .get(message.subject)
          ?.settle(isUnheard ? NatsError.errorForCode(ErrorCode.NoResponders) : message);
      },
    });
    this.isListening = true;
  }

  private async failWhenForbidden(): Promise<void> {
    for await (const { permissionContext: forbidden } of this.nats.status()) {
      if (forbidden?.operation !== 'publish') continue;
      const message = `Permissions Violation for Publish to "${forbidden.subject}"`;
      this.fail(new NatsError(message, ErrorCode.PermissionsViolation), forbidden.subject);
    }
  }

  /** Ends the open requests: all, or those to one subject. */
  private fail(error: NatsError, only?: string): void {
    for (const { subject, settle } of this.open.values())
      if (only === undefined || subject === only) settle(error);
  }
}
