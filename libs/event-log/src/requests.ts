import { createInbox, ErrorCode, NatsError } from 'nats';
import type { Msg, MsgHdrs, NatsConnection } from 'nats';

interface Open {
  subject: string;
  timer: NodeJS.Timeout;
  resolve: (answer: Msg) => void;
  reject: (error: NatsError) => void;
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
      const timer = setTimeout(this.timeOut, timeoutMs, reply);
      this.open.set(reply, { subject, timer, resolve, reject });
    });
  }

  private readonly timeOut = (reply: string) => this.settle(reply, NatsError.errorForCode(ErrorCode.Timeout));

  private settle(reply: string, outcome: Msg | NatsError): void {
    const request = this.open.get(reply);
    if (!request) return;
    this.open.delete(reply);
    clearTimeout(request.timer);
    if (outcome instanceof NatsError) request.reject(outcome);
    else request.resolve(outcome);
  }

  private listen(): void {
    this.nats.subscribe(`${this.inbox}.*`, {
      callback: (error, message) => {
        if (error) {
          this.isListening = false;
          return this.fail(error);
        }
        const isUnheard = message.data.length === 0 && message.headers?.code === NO_RESPONDERS;
        this.settle(message.subject, isUnheard ? NatsError.errorForCode(ErrorCode.NoResponders) : message);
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
    for (const [reply, { subject }] of this.open)
      if (only === undefined || subject === only) this.settle(reply, error);
  }
}
