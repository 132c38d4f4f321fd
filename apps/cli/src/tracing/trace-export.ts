import { diag, DiagLogLevel } from '@opentelemetry/api';
import type { SpanExporter } from '@opentelemetry/sdk-trace-base';
import { DamagedLogError, messageOf } from '@threadlog/log';
import { Subscriber } from '@threadlog/log-nats';
import type { StoredEvent } from '@threadlog/log';
import type { NatsLog } from '@threadlog/log-nats';
import { endsThread, isCopy, isImported, traceIdOf } from '@threadlog/events';
import type { ThreadlogEvent, TraceContext } from '@threadlog/events';
import { ChatInputs } from './chat-inputs';
import { inRequests, isRefusalOfData, otlpExporter, send } from './otlp';
import { SdkSpans } from './sdk-spans';
import { TurnEvents } from './turn-events';
import { spansOf } from './turn-spans';

export interface TraceSettings {
  name: string;
  from: 'beginning' | 'now';
  withContent: boolean;
  protocol: string;
  warn: (message: string) => void;
}

/**
 * Exports each turn whole when it ends, from the log. It acknowledges that event only once the receiver has the spans,
 * so it keeps nothing that a restart could lose.
 */
export class TraceExport {
  private readonly exporter: SpanExporter;
  private readonly sdkSpans: SdkSpans;

  constructor(private readonly settings: TraceSettings) {
    const { warn } = settings;
    const ignore = () => {};
    const report = (...parts: unknown[]) => warn(`OpenTelemetry: ${parts.map(messageOf).join(' ')}`);
    diag.setLogger(
      { error: report, warn: report, info: ignore, debug: ignore, verbose: ignore },
      DiagLogLevel.WARN,
    );
    this.exporter = otlpExporter(settings.protocol);
    this.sdkSpans = new SdkSpans(settings.withContent);
  }

  /** Resolves once its position is stored, with the function that stops it. */
  async start(log: NatsLog): Promise<() => Promise<void>> {
    const { name, from, withContent, warn } = this.settings;
    const turns = new TurnEvents(log);
    const chats = withContent ? new ChatInputs(log) : undefined;
    const subscriber = new Subscriber(log, {
      name,
      from,
      maxAttempts: Infinity,
      retryDelayMs: 1000,
      ackWaitMs: 10_000,
      handle: (stored) => this.handle(turns, chats, stored),
      isFinal: (cause) => cause instanceof DamagedLogError || isRefusalOfData(cause),
      onError: ({ message, cause }) => warn(cause === undefined ? message : `${message} ${messageOf(cause)}`),
    });
    await subscriber.start();
    return () => subscriber.stop().then(() => this.exporter.shutdown());
  }

  private async handle(
    turns: TurnEvents,
    chats: ChatInputs | undefined,
    stored: StoredEvent<ThreadlogEvent>,
  ): Promise<void> {
    const { conversationId, event } = stored;
    if (event.type === 'ConversationErased') chats?.forget(conversationId);
    // An import has no real times, tokens or cost, and a copy's turn has had its trace.
    if (isImported(event) || isCopy(event)) return;
    turns.saw(stored);
    if (!event.turnid || !endsThread(event)) return;
    const events = await turns.upTo(stored);
    const turn = { conversationId, turnId: event.turnid };
    const given = await chats?.of(stored, events);
    const spans = this.sdkSpans.make(spansOf(turn, events, given?.inputs), traceIdOf(turn), callerOf(events));
    for (const some of inRequests(spans)) await send(this.exporter, some);
    turns.forget(stored);
    given?.keep();
  }
}

/** An end user may name a trace, but may not keep their turn out of it, so theirs always counts as sampled. */
function callerOf(events: readonly ThreadlogEvent[]): TraceContext {
  const { traceparent, tracestate, roles } = events.find((one) => one.type === 'MessageReceived')?.data ?? {};
  const isFromEndUser = roles !== undefined;
  return { tracestate, traceparent: isFromEndUser ? traceparent?.replace(/..$/, '01') : traceparent };
}
