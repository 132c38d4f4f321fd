import { createRequire } from 'node:module';
import { ExportResultCode } from '@opentelemetry/core';
import { OTLPTraceExporter as JsonExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { OTLPTraceExporter as ProtobufExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import type { ReadableSpan, SpanExporter } from '@opentelemetry/sdk-trace-base';
import { SettingError } from '@threadlog/service/environment';

const GRPC_PACKAGE = '@opentelemetry/exporter-trace-otlp-grpc';

export function otlpExporter(protocol: string): SpanExporter {
  if (protocol === 'grpc') return grpcExporter();
  return protocol === 'http/json' ? new JsonExporter() : new ProtobufExporter();
}

/** An optional peer, since few use it and it brings some thirty packages. */
function grpcExporter(): SpanExporter {
  const load = createRequire(__filename);
  try {
    load.resolve(GRPC_PACKAGE);
  } catch (cause) {
    throw new SettingError(
      `The protocol grpc needs one more package. Run \`npm install ${GRPC_PACKAGE}\` beside Threadlog, or use http/protobuf.`,
      { cause },
    );
  }
  const { OTLPTraceExporter } = load(GRPC_PACKAGE) as { OTLPTraceExporter: new () => SpanExporter };
  return new OTLPTraceExporter();
}

/** A gRPC receiver takes 4 MiB unless it is told otherwise. */
const REQUEST = { spans: 100, bytes: 1024 * 1024 };

/** In lists that each fit one request. */
export function* inRequests(spans: readonly ReadableSpan[]): Generator<ReadableSpan[]> {
  let request: ReadableSpan[] = [];
  let requestBytes = 0;
  for (const span of spans) {
    const bytes = Buffer.byteLength(JSON.stringify(span.attributes));
    const isFull = request.length === REQUEST.spans || requestBytes + bytes > REQUEST.bytes;
    if (isFull && request.length > 0) {
      yield request;
      request = [];
      requestBytes = 0;
    }
    request.push(span);
    requestBytes += bytes;
  }
  if (request.length > 0) yield request;
}

/** Resolves once the receiver has taken them. */
export function send(exporter: SpanExporter, spans: ReadableSpan[]): Promise<void> {
  return new Promise((resolve, reject) =>
    exporter.export(spans, ({ code, error }) =>
      code === ExportResultCode.SUCCESS ? resolve() : reject(error ?? new Error('The export failed.')),
    ),
  );
}

/** HTTP's Bad Request and Content Too Large, and gRPC's INVALID_ARGUMENT. */
const FAULTS_OF_THE_DATA: unknown[] = [400, 413, 3];

/** Whether the receiver refused these very spans. Any other failure would hit every turn alike, and is waited out. */
export const isRefusalOfData = (error: unknown) =>
  typeof error === 'object' && error !== null && 'code' in error && FAULTS_OF_THE_DATA.includes(error.code);
