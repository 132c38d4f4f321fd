import type { Shape } from '../index';
import type { ThreadlogEvent } from '@threadlog/events';
import { endingOf, TurnFollower } from '@threadlog/turn';
import { runWaitOf } from '../run-wait';
import { flatEvents } from './flat-events';
import { readFrames, resumable } from './streams';
import type { StreamOptions } from './streams';
import { exchange, GatewayError, request } from './transport';
import type { Connection, GatewayRequest, Method } from './transport';
import type {
  AgentStep,
  AgentStepFrame,
  ChatFrame,
  ConversationState,
  FlatEvent,
  HistoryPage,
  Listing,
  LiveItem,
  LoggedEvent,
  RunResult,
  Stats,
  SystemStatus,
  TextDelta,
  Thread,
  ThreadList,
  ToolExecution,
} from './types';

export interface SendOptions extends Pick<
  Shape<'MessageDto'>,
  'mode' | 'images' | 'attachments' | 'page' | 'metadata'
> {
  /** The user's active conversation, if absent. */
  threadId?: string;
  agent?: string;
  /** The only tools that the thread may call. */
  tools?: string[];
  /** A `message_id`. That turn and all later ones are superseded. */
  replaces?: string;
  /** A send that is repeated with the same key is one message. */
  idempotencyKey?: string;
  /** A W3C Trace Context header, which makes the turn part of that trace. */
  traceparent?: string;
}

interface RunOptions extends SendOptions {
  /** Without it, the message starts a conversation. */
  threadId?: string;
  /** A JSON Schema for this one answer. */
  output?: object;
  /** Default 55,000, and at most 290,000. */
  waitMs?: number;
  /** It ends the wait, and not the turn. */
  signal?: AbortSignal;
}

export interface GateDecision {
  resolution: 'approved' | 'denied';
  threadId?: string;
  /** Approves this tool for the rest of the conversation. */
  always?: boolean;
  /** Replaces the model's arguments. */
  arguments?: object;
  /** Why. The model is told. */
  reason?: string;
}

type Paging = Shape<'PageQuery'>;

interface EventOptions extends StreamOptions {
  /** The version to start after, such as a state's `stream_cursor`. From the start, if absent. */
  after?: number;
  /** Only this turn's events, ending with the turn. */
  turnId?: string;
}

const keyHeader = (key?: string) => (key === undefined ? undefined : { 'idempotency-key': key });
const sendHeaders = ({ idempotencyKey, traceparent }: SendOptions) => ({
  ...keyHeader(idempotencyKey),
  ...(traceparent && { traceparent }),
});
const conversation = (id: string) => `/api/conversations/${encodeURIComponent(id)}`;
const turn = (threadId: string, id: string) => `${conversation(threadId)}/turns/${encodeURIComponent(id)}`;
const message = (id: string) => `/api/messages/${encodeURIComponent(id)}`;

/** The gateway's HTTP API. Any answer but a success throws a GatewayError. */
export class GatewayClient {
  constructor(private readonly options: Connection) {}

  me(): Promise<Shape<'Me'>> {
    return this.json('GET', '/api/me');
  }

  /** Empty until an engine has started. */
  agents(): Promise<Shape<'Agents'>> {
    return this.json('GET', '/api/agents');
  }

  newThread(): Promise<Thread> {
    return this.json('POST', '/api/chat/thread/new');
  }

  threads(): Promise<ThreadList> {
    return this.json('GET', '/api/chat/threads');
  }

  send(
    content: string,
    { threadId, idempotencyKey, traceparent, ...fields }: SendOptions = {},
  ): Promise<Pick<Shape<'Accepted'>, 'message_id'>> {
    const headers = sendHeaders({ idempotencyKey, traceparent });
    return this.json('POST', '/api/chat/send', {
      body: { ...fields, content, thread_id: threadId },
      headers,
    });
  }

  /** Starts a conversation with this message. One that is refused leaves no conversation behind. */
  start(
    content: string,
    { idempotencyKey, traceparent, ...fields }: Omit<SendOptions, 'threadId' | 'replaces'> = {},
  ): Promise<Pick<Shape<'Fired'>, 'thread_id' | 'message_id'>> {
    const headers = sendHeaders({ idempotencyKey, traceparent });
    return this.json('POST', '/api/conversations', { body: { content, ...fields }, headers });
  }

  /**
   * Sends, and waits until the turn has ended or is paused. A turn that failed is a result too. If `state` is `queued`
   * or `running`, the wait was over first: call again with the same `idempotencyKey` to go on waiting.
   */
  run(
    content: string,
    { threadId, waitMs, idempotencyKey, traceparent, signal, ...fields }: RunOptions = {},
  ): Promise<RunResult> {
    const { timeoutMs } = this.options;
    const patient = { ...this.options, timeoutMs: timeoutMs && timeoutMs + runWaitOf(waitMs) };
    const details = {
      body: { ...fields, content, thread_id: threadId, wait_ms: waitMs },
      headers: sendHeaders({ idempotencyKey, traceparent }),
      signal,
    };
    return exchange(
      patient,
      'POST',
      '/api/run',
      details,
      (response) => response.json() as Promise<RunResult>,
    );
  }

  /** With `turnId` only that turn, which is withdrawn if it is still queued. */
  stop(threadId: string, options?: { turnId?: string }): Promise<Shape<'Stopped'>> {
    return this.json('POST', '/api/chat/stop', { body: { thread_id: threadId, turn_id: options?.turnId } });
  }

  /** Answers a call that waits for the client. */
  async answerCall(
    threadId: string,
    callId: string,
    result: { output: unknown } | { error: string },
  ): Promise<void> {
    await this.json('POST', `${conversation(threadId)}/calls/${encodeURIComponent(callId)}/result`, {
      body: result,
    });
  }

  /** Most recently active first. With `q`, those whose title or messages have its words. */
  conversations(search: Shape<'ConversationsQuery'> = {}): Promise<Listing<Shape<'Conversation'>>> {
    return this.json('GET', '/api/conversations', { query: { ...search } });
  }

  rename(threadId: string, title: string): Promise<Thread> {
    return this.json('PATCH', conversation(threadId), { body: { title } });
  }

  /** For admins and operators. `to` is an agent, or `human`, which stops the thread that is open. */
  assign(threadId: string, to: string): Promise<Shape<'Assigned'>> {
    return this.json('POST', `${conversation(threadId)}/assign`, { body: { to } });
  }

  /** For admins and operators. It answers as the assistant, in a conversation that is assigned to `human`. */
  reply(
    threadId: string,
    content: string,
    { idempotencyKey }: Pick<SendOptions, 'idempotencyKey'> = {},
  ): Promise<Pick<Shape<'Accepted'>, 'message_id'>> {
    const headers = keyHeader(idempotencyKey);
    return this.json('POST', `${conversation(threadId)}/replies`, { body: { content }, headers });
  }

  /** Makes a new conversation of the same owner, with a copy of the turns before one. */
  fork(
    threadId: string,
    { before, idempotencyKey }: Shape<'ForkDto'> & Pick<SendOptions, 'idempotencyKey'> = {},
  ): Promise<Shape<'Forked'>> {
    const headers = keyHeader(idempotencyKey);
    return this.json('POST', `${conversation(threadId)}/fork`, { body: { before }, headers });
  }

  /** All that agents remember of the caller, newest first. */
  memories(): Promise<Shape<'Memories'>> {
    return this.json('GET', '/api/memories');
  }

  async deleteMemory(id: string): Promise<void> {
    await (await this.request('DELETE', `/api/memories/${encodeURIComponent(id)}`)).text();
  }

  async giveFeedback(threadId: string, turnId: string, feedback: Shape<'Feedback'>): Promise<void> {
    await this.json('PUT', `${turn(threadId, turnId)}/feedback`, {
      body: feedback,
    });
  }

  /** Takes back the caller's own rating. */
  async removeFeedback(threadId: string, turnId: string): Promise<void> {
    await (await this.request('DELETE', `${turn(threadId, turnId)}/feedback`)).text();
  }

  /** A completed turn as one line of a file of cases. Not for end users. */
  async exportCase(threadId: string, turnId: string): Promise<string> {
    return (await this.request('GET', `${turn(threadId, turnId)}/case`)).text();
  }

  /** The calls that wait for the caller's answer, oldest first. */
  questions(page: Paging = {}): Promise<Listing<Shape<'Question'>>> {
    return this.json('GET', '/api/questions', { query: { ...page } });
  }

  /** Whether the caller may take conversations over. It needs an engine. */
  operator(): Promise<Shape<'Operator'>> {
    return this.json('GET', '/api/me/operator');
  }

  /** For admins. */
  held(page: Paging = {}): Promise<Listing<Shape<'HeldConversation'>>> {
    return this.json('GET', '/api/held', { query: { ...page } });
  }

  /** For admins. It lets a conversation's held turns go on. `count` is 0 if it had none. */
  release(threadId: string): Promise<Shape<'Count'>> {
    return this.json('POST', `${conversation(threadId)}/release`);
  }

  file(threadId: string, fileId: string): Promise<Blob> {
    const path = `${conversation(threadId)}/files/${encodeURIComponent(fileId)}`;
    return exchange(this.options, 'GET', path, {}, (response) => response.blob());
  }

  history(threadId?: string, page: Omit<Shape<'HistoryQuery'>, 'thread_id'> = {}): Promise<HistoryPage> {
    return this.json('GET', '/api/chat/history', { query: { thread_id: threadId, ...page } });
  }

  gates({ threadId, ...page }: { threadId?: string; named?: boolean } & Paging = {}): Promise<
    Listing<Shape<'ListedGate'>>
  > {
    return this.json('GET', '/api/gates', { query: { thread_id: threadId, ...page } });
  }

  /** With its `decision`, once it has closed. */
  gate(gateId: string): Promise<Shape<'Gate'>> {
    return this.json('GET', `/api/gates/${encodeURIComponent(gateId)}`);
  }

  /** `gateId` is one of a state's `always_allowed`. Later calls to that tool wait at a gate again. */
  withdrawAlways(threadId: string, gateId: string): Promise<Shape<'Count'>> {
    return this.json('DELETE', `${conversation(threadId)}/always/${encodeURIComponent(gateId)}`);
  }

  async resolveGate(gateId: string, { threadId, ...decision }: GateDecision): Promise<void> {
    await this.json('POST', '/api/chat/gate/resolve', {
      body: { request_id: gateId, thread_id: threadId, ...decision },
    });
  }

  /** The newest `limit` turns, 20 by default. `cursor` leads to older ones. */
  state(threadId: string, page: Paging = {}): Promise<ConversationState> {
    return this.json('GET', `${conversation(threadId)}/state`, { query: { ...page } });
  }

  /** A conversation's events, or one turn's, oldest first, each beside the v1 rows that it became. */
  log(
    threadId: string,
    { turnId, ...page }: { turnId?: string } & Paging = {},
  ): Promise<Listing<LoggedEvent>> {
    return this.json('GET', `${conversation(threadId)}/log`, { query: { turn_id: turnId, ...page } });
  }

  /** For admins. `stepId` is the `id` of one of a turn's `model_steps`. */
  instructions(threadId: string, stepId: string): Promise<Shape<'StepInstructions'>> {
    return this.json(
      'GET',
      `${conversation(threadId)}/model-steps/${encodeURIComponent(stepId)}/instructions`,
    );
  }

  /** For an end user, it only hides the conversation from them. */
  async erase(threadId: string): Promise<void> {
    await (await this.request('DELETE', conversation(threadId))).text();
  }

  /** Across conversations, newest first. */
  searchExecutions(search: Shape<'ExecutionsQuery'> = {}): Promise<Listing<ToolExecution>> {
    return this.json('GET', '/api/tool-executions', { query: { ...search } });
  }

  /** Of a conversation, or of the turn that an assistant row ended, oldest first. */
  executions(
    of: { threadId: string } | { messageId: string },
    page: Paging = {},
  ): Promise<Listing<ToolExecution>> {
    const owner = 'threadId' in of ? conversation(of.threadId) : message(of.messageId);
    return this.json('GET', `${owner}/tool-executions`, { query: { ...page } });
  }

  /** With its whole output. */
  execution(id: string): Promise<ToolExecution> {
    return this.json('GET', `/api/tool-executions/${encodeURIComponent(id)}`);
  }

  removeExecution(id: string): Promise<Shape<'Count'>> {
    return this.json('DELETE', `/api/tool-executions/${encodeURIComponent(id)}`);
  }

  clearExecutions(threadId: string): Promise<Shape<'Count'>> {
    return this.json('DELETE', `${conversation(threadId)}/tool-executions`);
  }

  steps(messageId: string, page: Paging = {}): Promise<Listing<AgentStep>> {
    return this.json('GET', `${message(messageId)}/steps`, { query: { ...page } });
  }

  removeSteps(messageId: string): Promise<Shape<'Count'>> {
    return this.json('DELETE', `${message(messageId)}/steps`);
  }

  /** Of the last 30 days by default. For the rest of long lists, ask again with `next_cursor` as `cursor`. */
  stats(query: Shape<'StatsQuery'> = {}): Promise<Stats> {
    return this.json('GET', '/api/stats', { query: { ...query } });
  }

  health(): Promise<Shape<'Health'>> {
    return this.json('GET', '/api/health');
  }

  /** For admins. */
  status(): Promise<SystemStatus> {
    return this.json('GET', '/api/status');
  }

  /** A conversation's stored events, past and then live. Like each stream below, it resumes after a cut. */
  async *events(threadId: string, options: EventOptions = {}): AsyncGenerator<ThreadlogEvent> {
    for await (const item of this.follow(threadId, options)) if ('event' in item) yield item.event;
  }

  /** As `events`, with the text that models are writing among them. */
  live(threadId: string, options: EventOptions = {}): AsyncGenerator<LiveItem> {
    return this.follow(threadId, options, true);
  }

  /** Says when to read `state` again, and gives the text that models are writing. It is open to end users. */
  async *updates(
    threadId: string,
    { after, ...options }: Omit<EventOptions, 'turnId'> & { after: number },
  ): AsyncGenerator<Shape<'UpdateFrame'>> {
    const open = (details: GatewayRequest) =>
      this.request('GET', `${conversation(threadId)}/state/stream`, { ...details, query: { after } });
    for await (const { data } of resumable(open, options)) {
      const update = JSON.parse(data) as Shape<'UpdateFrame'>;
      yield update;
      if (update.type === 'erased') return;
    }
  }

  /** One thread from its start to its end, in the flat view. `turnId` is the `message_id` that `send` gave. */
  async *flat(threadId: string, turnId: string, options: StreamOptions = {}): AsyncGenerator<FlatEvent> {
    const follower = new TurnFollower();
    for await (const item of this.live(threadId, { ...options, turnId })) yield* flatEvents(follower, item);
  }

  /** v1's frames for all the user's conversations, from now on. */
  async *chatEvents(options: StreamOptions = {}): AsyncGenerator<ChatFrame> {
    const frames = resumable((details) => this.request('GET', '/api/chat/events', details), options);
    for await (const { data } of frames) yield JSON.parse(data) as ChatFrame;
  }

  /** Sends, and yields the agent-step protocol. It does not resume; the thread goes on if it is cut. */
  async *sendAndStream(
    threadId: string,
    content: string,
    {
      idempotencyKey,
      traceparent,
      signal,
      ...fields
    }: Omit<SendOptions, 'threadId'> & { signal?: AbortSignal } = {},
  ): AsyncGenerator<AgentStepFrame> {
    const details = {
      body: { content, ...fields },
      headers: sendHeaders({ idempotencyKey, traceparent }),
      signal,
    };
    const response = await this.request('POST', `${conversation(threadId)}/messages`, details);
    for await (const frame of readFrames(response)) {
      const step = JSON.parse(frame.data) as AgentStepFrame;
      yield step;
      if (step.type === 'complete' || step.type === 'error') return;
    }
    throw new GatewayError(
      'The stream was cut before the turn ended. Send again with the same idempotencyKey.',
    );
  }

  /** Any other route, with this client's token. */
  request(method: Method, path: string, details?: GatewayRequest): Promise<Response> {
    return request(this.options, method, path, details);
  }

  private async *follow(
    threadId: string,
    { after, turnId, ...options }: EventOptions,
    live?: true,
  ): AsyncGenerator<LiveItem> {
    const query = { after, turn_id: turnId, live };
    const open = (details: GatewayRequest) =>
      this.request('GET', `${conversation(threadId)}/events`, { ...details, query });
    for await (const frame of resumable(open, options)) {
      if (frame.event === 'delta') {
        yield { delta: JSON.parse(frame.data) as TextDelta };
        continue;
      }
      const event = JSON.parse(frame.data) as ThreadlogEvent;
      yield { event };
      if (event.type === 'ConversationErased' || (turnId !== undefined && endingOf(event))) return;
    }
  }

  private json<Reply>(method: Method, path: string, details?: GatewayRequest): Promise<Reply> {
    return exchange(this.options, method, path, details, (response) => response.json() as Promise<Reply>);
  }
}
