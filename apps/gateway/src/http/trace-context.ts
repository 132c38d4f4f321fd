import type { IncomingHttpHeaders } from 'node:http';
import { parseTraceParent, TraceState } from '@opentelemetry/core';
import type { TraceContext } from '@threadlog/events';

/** A header that is not valid is ignored, as W3C Trace Context asks. */
export function traceContextIn({ traceparent, tracestate }: IncomingHttpHeaders): TraceContext | undefined {
  const parent = typeof traceparent === 'string' && parseTraceParent(traceparent);
  if (!parent) return undefined;
  const flags = parent.traceFlags.toString(16).padStart(2, '0');
  return {
    traceparent: `00-${parent.traceId}-${parent.spanId}-${flags}`,
    tracestate: (typeof tracestate === 'string' && new TraceState(tracestate).serialize()) || undefined,
  };
}
