/** Whom an agent works for. `roles` and `context` are empty unless an end user sent the message. */
export interface Identity {
  userId: string;
  tenant?: string;
  roles: string[];
  /** The claims that THREADLOG_JWT_CONTEXT_CLAIMS names, or the header Threadlog-Context. */
  context: Record<string, unknown>;
}

/** It is stored with the message, so it is the same for every step, call and member of a thread. */
export interface ThreadContext extends Identity {
  conversationId: string;
  /** The message's `page`, such as its locale. The client chose it, so unlike `context` it proves nothing. */
  page: Record<string, unknown>;
}

/** What a tool is told about the call that it serves. */
export interface ToolContext extends ThreadContext {
  /** Unique in the conversation. */
  callId: string;
  /** The run of the agent that made the call: the `execution_id` of its events. */
  executionId: string;
  /** The same on every attempt at this call, also after a restore, and different for every other call. */
  idempotencyKey: string;
  /** Aborted on a timeout, a stop, or when the engine loses the thread; for an idempotent tool, once its call is closed. */
  signal: AbortSignal;
  /** With `wait: 'callback'`: the job posts its result to `/api/callbacks/<token>`. */
  callbackToken?: string;
  /** The W3C Trace Context headers that came with the message, if any did. */
  traceparent?: string;
  tracestate?: string;
  /** That `traceparent`, but naming the span that `threadlog otel` gives this call. Send it on to nest work under the call. */
  callTraceparent?: string;
}

/** An error whose message is meant for the customer. End users are shown no other error's text. */
export class PublicError extends Error {
  override name = 'PublicError';
  /** The engine looks for this property, so any error may have it. */
  readonly publicMessage: string = this.message;
}

/** A zod schema, or one from another library that implements Standard Schema. */
export interface TypedSchema<Arguments> {
  readonly '~standard': { readonly types?: { readonly output: Arguments } | undefined };
}

export type JsonSchema = Record<string, unknown>;

export interface ToolConfig<Arguments = Record<string, unknown>> {
  description?: string;
  parameters?: TypedSchema<Arguments> | JsonSchema;
  /** Whether a person must approve the call first. Default false. */
  approval?:
    boolean | { check(args: Arguments, context: ThreadContext): boolean | Promise<boolean> }['check'];
  /** Roles, of which an approver needs one. The owner may then not decide. Every call waits, unless `approval` is a function. */
  approvers?: string[];
  /** Change it when the same arguments come to mean something else. A call that was approved under another never runs. */
  version?: string | number;
  /** Whether the call may run again after a crash. Default false. */
  idempotent?: boolean;
  /** It is meant to be called again and again with the same arguments, so the same result is no sign of a loop. Default false. */
  polled?: boolean;
  /** Default 60,000. */
  timeoutMs?: number;
  /** A string is the result as it is, and anything else is JSON. A generator's is its last value. A throw fails the call. */
  execute(args: Arguments, context: ToolContext): unknown;
  /** `execute` only starts a job, and the call waits until that posts the result with `context.callbackToken`. */
  wait?: 'callback';
  /** How long the call waits before it fails as `timeout`. Default 24 hours. */
  waitMs?: number;
}

/** A tool that the front end carries out, such as a question to the user. */
export interface ClientToolConfig<Arguments = Record<string, unknown>> extends Pick<
  ToolConfig<Arguments>,
  'description' | 'parameters' | 'approval' | 'approvers' | 'version' | 'polled' | 'waitMs'
> {
  wait: 'client';
  execute?: undefined;
}

export function defineTool<Arguments extends Record<string, unknown> = Record<string, unknown>>(
  tool: ClientToolConfig<Arguments>,
): ClientToolConfig<Arguments>;
export function defineTool<Arguments extends Record<string, unknown> = Record<string, unknown>>(
  tool: ToolConfig<Arguments>,
): ToolConfig<Arguments>;
export function defineTool(tool: ToolConfig | ClientToolConfig): ToolConfig | ClientToolConfig {
  return tool;
}
