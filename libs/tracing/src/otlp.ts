import { ExportResultCode } from '@opentelemetry/core';
import { OTLPTraceExporter as GrpcExporter } from '@opentelemetry/exporter-trace-otlp-grpc';
import { OTLPTraceExporter as JsonExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { OTLPTraceExporter as ProtobufExporter } from '@opentelemetry/exporter-trace-otlp-proto';
import type { ReadableSpan, SpanExporter } from '@opentelemetry/sdk-trace-base';
import { flagSetting, setting, SettingError } from '@threadlog/settings';
import type { Environment } from '@threadlog/settings';

const EXPORTERS = new Map<string, new () => SpanExporter>([
  ['http/protobuf', ProtobufExporter],
  ['http/json', JsonExporter],
  ['grpc', GrpcExporter],
]);

/** The variable for traces wins over the general one. */
function otlpSetting(env: Environment, suffix: string) {
  const name = [`OTEL_EXPORTER_OTLP_TRACES_${suffix}`, `OTEL_EXPORTER_OTLP_${suffix}`].find((one) =>
    setting(env, one),
  );
  return { name, value: name && setting(env, name) };
}

/** It refuses settings under which turns would count as exported, and reach no one. */
export function otlpExporter(env: Environment): { protocol: string; exporter: SpanExporter } {
  if (flagSetting(env, 'OTEL_SDK_DISABLED'))
    throw new SettingError('OTEL_SDK_DISABLED is set. Unset it to export.');
  const chosen = setting(env, 'OTEL_TRACES_EXPORTER') ?? 'otlp';
  if (!/\botlp\b/i.test(chosen))
    throw new SettingError(`OTEL_TRACES_EXPORTER is ${JSON.stringify(chosen)}. Only otlp is supported.`);
  const { name, value: protocol = 'http/protobuf' } = otlpSetting(env, 'PROTOCOL');
  const Exporter = EXPORTERS.get(protocol.toLowerCase());
  if (!Exporter)
    throw new SettingError(
      `${name} is ${JSON.stringify(protocol)}. Use one of ${[...EXPORTERS.keys()].join(', ')}.`,
    );
  // The SDK would pass over a bad address, and send to its default.
  const { name: endpointName, value: endpoint } = otlpSetting(env, 'ENDPOINT');
  if (endpoint && Exporter !== GrpcExporter && !(/^https?:\/\//i.test(endpoint) && URL.canParse(endpoint)))
    throw new SettingError(`${endpointName} is not a URL. Set it to one such as http://127.0.0.1:4318.`);
  return { protocol, exporter: new Exporter() };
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
