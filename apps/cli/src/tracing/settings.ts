import { Equals, IsOptional, Matches, ValidateIf } from 'class-validator';
import { advice, HasNoProblem, LoggingSettings } from '@threadlog/service';

const PROTOCOLS = /^(http\/protobuf|http\/json|grpc)$/i;
const PROTOCOL_ADVICE = advice('Use one of http/protobuf, http/json, grpc.');

/** It refuses settings under which turns would count as exported, and reach no one. */
export class OtlpSettings extends LoggingSettings {
  @Equals(false, { message: 'OTEL_SDK_DISABLED is set. Unset it to export.' })
  OTEL_SDK_DISABLED = false;

  @Matches(/\botlp\b/i, advice('Only otlp is supported.'))
  OTEL_TRACES_EXPORTER = 'otlp';

  @IsOptional()
  @Matches(PROTOCOLS, PROTOCOL_ADVICE)
  OTEL_EXPORTER_OTLP_TRACES_PROTOCOL?: string;

  @ValidateIf((settings: OtlpSettings) => settings.OTEL_EXPORTER_OTLP_TRACES_PROTOCOL === undefined)
  @Matches(PROTOCOLS, PROTOCOL_ADVICE)
  OTEL_EXPORTER_OTLP_PROTOCOL = 'http/protobuf';

  @HasNoProblem(endpointProblem)
  OTEL_EXPORTER_OTLP_TRACES_ENDPOINT?: string;
  OTEL_EXPORTER_OTLP_ENDPOINT?: string;

  OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT = '';

  /** The variable for traces wins over the general one. */
  get protocol(): string {
    return (this.OTEL_EXPORTER_OTLP_TRACES_PROTOCOL ?? this.OTEL_EXPORTER_OTLP_PROTOCOL).toLowerCase();
  }

  get capturesContent(): boolean {
    return /^(true|span_only|span_and_event)$/i.test(this.OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT);
  }
}

/** The SDK would pass over a bad address, and send to its default. */
function endpointProblem(settings: OtlpSettings): string | undefined {
  const name = settings.OTEL_EXPORTER_OTLP_TRACES_ENDPOINT
    ? 'OTEL_EXPORTER_OTLP_TRACES_ENDPOINT'
    : 'OTEL_EXPORTER_OTLP_ENDPOINT';
  const endpoint = settings[name];
  if (!endpoint || settings.protocol === 'grpc') return undefined;
  const isUrl = /^https?:\/\//i.test(endpoint) && URL.canParse(endpoint);
  return isUrl ? undefined : `${name} is not a URL. Set it to one such as http://127.0.0.1:4318.`;
}
