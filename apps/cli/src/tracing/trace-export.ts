import { diag, DiagLogLevel } from '@opentelemetry/api';
import type { SpanExporter } from '@opentelemetry/sdk-trace-base';
import { chunk } from 'es-toolkit/array';
import { DamagedLogError, messageOf } from '@threadlog/log';
import { Subscriber } from '@threadlog/log-nats';
import type { StoredEvent } from '@threadlog/log';
import type { NatsLog } from '@threadlog/log-nats';
import { endsThread, isImported, traceIdOf } from '@threadlog/events';
import type { ThreadlogEvent, TraceContext } from '@threadlog/events';
import { isRefusalOfData, otlpExporter, send } from './otlp';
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

const SPANS_PER_REQUEST = 100;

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
    const { name, from, warn } = this.settings;
    const turns = new TurnEvents(log);
    const subscriber = new Subscriber(log, {
      name,
      from,
      maxAttempts: Infinity,
      retryDelayMs: 1000,
      ackWaitMs: 10_000,
      handle: (stored) => this.handle(turns, stored),
      isFinal: (cause) => cause instanceof DamagedLogError || isRefusalOfData(cause),
      onError: ({ message, cause }) => warn(cause === undefined ? message : `${message} ${messageOf(cause)}`),
    });
    await subscriber.start();
    return () => subscriber.stop().then(() => this.exporter.shutdown());
  }

  private async handle(turns: TurnEvents, stored: StoredEvent<ThreadlogEvent>): Promise<void> {
    const { conversationId, event } = stored;
    // An import has no real times, tokens or cost.
    if (isImported(event)) return;
    turns.saw(stored);
    if (!event.turnid || !endsThread(event)) return;
    const events = await turns.upTo(stored);
    const turn = { conversationId, turnId: event.turnid };
    const spans = this.sdkSpans.make(spansOf(turn, events), traceIdOf(turn), callerOf(events));
    for (const some of chunk(spans, SPANS_PER_REQUEST)) await send(this.exporter, some);
    turns.forget(stored);
  }
}

/** An end user may name a trace, but may not keep their turn out of it, so theirs always counts as sampled. */
function callerOf(events: readonly ThreadlogEvent[]): TraceContext {
  const { traceparent, tracestate, roles } = events.find((one) => one.type === 'MessageReceived')?.data ?? {};
  const isFromEndUser = roles !== undefined;
  return { tracestate, traceparent: isFromEndUser ? traceparent?.replace(/..$/, '01') : traceparent };
}
