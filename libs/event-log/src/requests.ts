import { createInbox, ErrorCode, NatsError } from 'nats';
import type { ApiError, Msg, MsgHdrs, NatsConnection } from 'nats';

interface Open {
  subject: string;
  dueAt: number;
  resolve: (answer: Msg) => void;
  reject: (error: NatsError) => void;
}

const NO_RESPONDERS = 503;
/** A request times out at most this late. One timer for all is cheaper than one set and cleared for each. */
const CHECK_EVERY_MS = 50;

/**
 * Requests for the hot paths, which fail as the client's own do.
 * The client builds an error with a stack trace for every request, also for one that succeeds.
 */
export class Requests {
  private readonly inbox = createInbox();
  private open = new Map<string, Open>();
  private count = 0;
  private isListening = false;
  private checks?: NodeJS.Timeout;

  constructor(private readonly nats: NatsConnection) {
    void this.failWhenForbidden();
    void nats.closed().then(() => this.fail(NatsError.errorForCode(ErrorCode.Timeout)));
  }

  ask(subject: string, payload: Uint8Array, timeoutMs: number, headers?: MsgHdrs): Promise<Msg> {
    return new Promise((resolve, reject) => {
      if (!this.isListening) this.listen();
      const reply = `${this.inbox}.${++this.count}`;
      this.nats.publish(subject, payload, { reply, headers });
      this.open.set(reply, { subject, dueAt: performance.now() + timeoutMs, resolve, reject });
      this.checks ??= setInterval(() => this.timeOutOverdue(), CHECK_EVERY_MS);
    });
  }

  private timeOutOverdue(): void {
    const now = performance.now();
    for (const [reply, { dueAt }] of this.open)
      if (dueAt <= now) this.settle(reply, NatsError.errorForCode(ErrorCode.Timeout));
    // A Map that lives long keeps its deleted entries from the quick collections, and with them each request's data.
    this.open = new Map(this.open);
    if (this.open.size > 0) return;
    clearInterval(this.checks);
    this.checks = undefined;
  }

  private settle(reply: string, outcome: Msg | NatsError): void {
    const request = this.open.get(reply);
    if (!request) return;
    this.open.delete(reply);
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

/** The JSON of an answer from JetStream. It throws a refusal, with the `api_error` that the client's own would have. */
export function jetStreamAnswer<Answer>(message: Msg): Answer {
  const answer = message.json<Answer & { error?: ApiError }>();
  const { error } = answer;
  if (error) throw Object.assign(new NatsError(error.description, String(error.code)), { api_error: error });
  return answer;
}
