import { defaultTextMapGetter, ROOT_CONTEXT, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import type { Context, Tracer } from '@opentelemetry/api';
import { W3CTraceContextPropagator } from '@opentelemetry/core';
import {
  defaultResource,
  detectResources,
  envDetector,
  resourceFromAttributes,
} from '@opentelemetry/resources';
import { BasicTracerProvider } from '@opentelemetry/sdk-trace-base';
import type { ReadableSpan } from '@opentelemetry/sdk-trace-base';
import type { TraceContext } from '@threadlog/events';
import { clipped } from './content';
import type { TurnSpan } from './span';

/** Makes spans through the SDK, so that its sampler, limits and resource follow the OTEL_* variables. */
export class SdkSpans {
  private readonly tracer: Tracer;
  /** The SDK takes ids only from a generator. */
  private readonly next = { traceId: '', spanId: '' };
  private readonly ended: ReadableSpan[] = [];

  constructor(private readonly withContent: boolean) {
    const nothing = () => Promise.resolve();
    const onEnd = (span: ReadableSpan) => void this.ended.push(span);
    this.tracer = new BasicTracerProvider({
      resource: defaultResource()
        .merge(resourceFromAttributes({ 'service.name': 'threadlog' }))
        .merge(detectResources({ detectors: [envDetector] })),
      idGenerator: { generateTraceId: () => this.next.traceId, generateSpanId: () => this.next.spanId },
      spanProcessors: [{ onStart: () => {}, onEnd, forceFlush: nothing, shutdown: nothing }],
    }).getTracer('threadlog');
  }

  /** The spans that the sampler keeps. `traceId` serves unless the caller's context names a trace. */
  make(spans: readonly TurnSpan[], traceId: string, caller: TraceContext): ReadableSpan[] {
    const outside = new W3CTraceContextPropagator().extract(ROOT_CONTEXT, caller, defaultTextMapGetter);
    const contexts = new Map<TurnSpan | undefined, Context>();
    for (const span of spans) {
      Object.assign(this.next, { traceId, spanId: span.id });
      contexts.set(span, this.record(span, contexts.get(span.parent) ?? outside));
    }
    return this.ended.splice(0);
  }

  private record(
    { name, isClient, start, end, attributes, content, marks, error }: TurnSpan,
    parent: Context,
  ) {
    const { withContent } = this;
    const options = {
      kind: isClient ? SpanKind.CLIENT : SpanKind.INTERNAL,
      startTime: new Date(start),
      attributes: { ...attributes, 'error.type': error?.type, ...(withContent && content) },
    };
    const span = this.tracer.startSpan(name, options, parent);
    for (const mark of marks) span.addEvent(mark.name, new Date(mark.time));
    if (error)
      span.setStatus({ code: SpanStatusCode.ERROR, ...(withContent && { message: clipped(error.message) }) });
    span.end(new Date(end));
    return trace.setSpan(parent, span);
  }
}
