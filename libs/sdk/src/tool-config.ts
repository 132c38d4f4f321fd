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
  /**
   * In a `durable` tool: runs `run` once, however often the tool is entered. What it gives comes back from the log, also
   * the first time: a value as redacted JSON, and an error with its `name`, `message` and `code`. If a crash cuts it,
   * it throws with the code `outcome_unknown`, unless it is `idempotent`.
   *
   *     const hold = await ctx.step('reserve', () => reserve(account));
   */
  step: <Value>(
    name: string,
    run: (step: StepContext) => Value,
    options?: { idempotent?: boolean },
  ) => Promise<Stored<Awaited<Value>>>;
  /** In a `durable` tool: waits in the log, for so many milliseconds or an age such as '2d'. The tool is then entered again. */
  sleep: (duration: number | string) => Promise<void>;
  /** Tells the streams that follow the turn. Each value replaces the last, and none is stored. */
  progress: (value: unknown) => void;
  /** Gives the user a download. A tool that is entered again does not attach it a second time. */
  attach: (file: Attachment | File) => Promise<{ id: string; url: string }>;
  /** Those of the message, and of the steers that have joined it. */
  files: MessageFile[];
}

export interface StepContext {
  /** The same on every attempt at this step, and different for every other. */
  idempotencyKey: string;
  signal: AbortSignal;
}

/** A value as JSON gives it back. */
export type Stored<Value> = Value extends { toJSON(): infer Json }
  ? Json
  : Value extends bigint
    ? string
    : Value extends ReadonlyMap<unknown, unknown> | ReadonlySet<unknown>
      ? unknown
      : Value extends object
        ? { [Key in keyof Value]: Stored<Value[Key]> }
        : Value;

export interface Attachment {
  filename: string;
  /** Default `application/octet-stream`. */
  mediaType?: string;
  /** A string is stored as UTF-8. */
  data: string | Uint8Array | ArrayBuffer | Blob;
}

export interface MessageFile {
  filename?: string;
  mediaType: string;
  /** Its size. */
  bytes: number;
  read: () => Promise<Uint8Array>;
  /** In the encoding that it was sent in. */
  text: () => Promise<string>;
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
  /** It changes nothing, so `replay --run-read-only` may really run it. It can neither wait nor need approval. Default false. */
  readOnly?: boolean;
  /** It is meant to be called again and again with the same arguments, so the same result is no sign of a loop. Default false. */
  polled?: boolean;
  /** It keeps its effects in `context.step`, and is entered again from its top after a crash or a sleep. Default false. */
  durable?: boolean;
  /** Default 60,000. Sleeps do not count. */
  timeoutMs?: number;
  /** A string is the result as it is, a `File` is a download, and anything else is JSON. A generator's is its last value. A throw fails the call. */
  execute(args: Arguments, context: ToolContext): unknown;
  /** `execute` only starts a job, and the call waits until that posts the result with `context.callbackToken`. */
  wait?: 'callback';
  /** With `wait: 'callback'`: the call ends at once, and the job's result arrives later as a turn of its own. */
  background?: boolean;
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

/** What the AI SDK's `tool()` makes. Spread it to add options of Threadlog's. */
export interface AiSdkTool extends Pick<
  ToolConfig,
  | 'approvers'
  | 'version'
  | 'idempotent'
  | 'readOnly'
  | 'durable'
  | 'polled'
  | 'timeoutMs'
  | 'background'
  | 'waitMs'
> {
  inputSchema: object;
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
