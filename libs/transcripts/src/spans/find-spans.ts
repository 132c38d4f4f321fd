// Spans and log records as OTLP, the SDKs' exporters, Jaeger, Zipkin and trace stores write them.
import { ExactNumber, parseExactly } from '../exact-json';
import { isList, isNil, isObject, type JsonObject } from '../fields';
import { valueAt } from '../paths';

const CONTAINERS = [
  ...[
    'resourceSpans',
    'resource_spans',
    'batches',
    'scopeSpans',
    'scope_spans',
    'instrumentationLibrarySpans',
  ],
  ...['resourceLogs', 'resource_logs', 'scopeLogs', 'scope_logs', 'logRecords', 'log_records'],
  ...['spans', 'traces', 'trace', 'data'],
];
const ATTRIBUTE_FIELDS = ['attributes', 'tags', 'span_attributes', 'SpanAttributes'];
const TRACE_FIELDS = ['traceId', 'trace_id', 'traceID', 'TraceId'];
const SPAN_FIELDS = ['spanId', 'span_id', 'spanID', 'SpanId', 'id'];
const OWN_FIELDS = ['gen_ai.input.messages', 'gen_ai.output.messages', 'gen_ai.operation.name'];

export function spansIn(value: unknown): JsonObject[] {
  // The first item stands for the rest, so that a list of messages is not searched.
  if (isList(value)) return mayHoldSpans(value[0]) ? value.flatMap(spansIn) : [];
  if (!isObject(value)) return [];
  const below = CONTAINERS.flatMap((key) => spansIn(value[key]));
  return below.length === 0 && isSpan(value) ? [value] : below;
}

function mayHoldSpans(item: unknown): boolean {
  return (
    isList(item) ||
    (isObject(item) && ([...CONTAINERS, ...ATTRIBUTE_FIELDS].some((key) => key in item) || isSpan(item)))
  );
}

function isSpan(record: JsonObject): boolean {
  if (OWN_FIELDS.some((key) => key in record)) return true;
  const hasAttributes = ATTRIBUTE_FIELDS.some((key) => key in record);
  const hasIds = traceOf(record) !== undefined && idIn(record, SPAN_FIELDS) !== undefined;
  if (hasIds) return hasAttributes || 'name' in record;
  if (!hasAttributes || 'role' in record) return false;
  const attribute = attributesOf(record);
  return OWN_FIELDS.some((key) => !isNil(attribute(key)));
}

export const traceOf = (span: JsonObject) => idIn(span, TRACE_FIELDS);

function idIn(span: JsonObject, fields: string[]): string | undefined {
  const holders = [span, span.context, span.spanContext, span._spanContext].filter(isObject);
  const ids = holders.flatMap((holder) => fields.map((key) => holder[key]));
  return ids.filter((id) => typeof id === 'string').find(Boolean);
}

/** Some instrumentations put the messages in events of the span, and some stores put attributes in columns. */
export function attributesOf(span: JsonObject): (name: string) => unknown {
  const events = isList(span.events) ? span.events.filter(isObject) : [];
  const holders = [span, ...events].flatMap((owner) => ATTRIBUTE_FIELDS.map((key) => owner[key]));
  const filled = [...holders, span].filter((holder) => !isNil(holder));
  return (name) => filled.map((holder) => attributeIn(holder, name)).find((value) => !isNil(value));
}

function attributeIn(holder: unknown, name: string): unknown {
  if (isObject(holder)) return holder[name] ?? valueAt(holder, name.split('.'));
  const pairs = isList(holder) ? holder.filter(isObject) : [];
  return decoded(pairs.find(({ key }) => key === name)?.value);
}

/** OTLP wraps each value in an object whose one key names its type. */
function decoded(value: unknown): unknown {
  if (!isObject(value) || value instanceof ExactNumber) return value;
  const [type, held] = Object.entries(value)[0] ?? ['', null];
  const items = isObject(held) && isList(held.values) ? held.values.filter(isObject) : [];
  if (/^array_?value$/i.test(type)) return items.map(decoded);
  if (/^kvlist_?value$/i.test(type)) {
    return Object.fromEntries(items.map((pair) => [String(pair.key), decoded(pair.value)]));
  }
  const isIntegerText =
    /^int_?value$/i.test(type) && typeof held === 'string' && /^-?(0|[1-9]\d*)$/.test(held);
  return isIntegerText ? valueAt(parseExactly(`[${held}]`), ['0']) : held;
}

/** In the unit of the file, since times are only compared. 0 if there is none. */
export function timesOf(span: JsonObject): { start: number; end: number } {
  const first = (...keys: string[]) => keys.map((key) => timeOf(span[key])).find((time) => time > 0);
  const started = first(
    'startTimeUnixNano',
    'start_time_unix_nano',
    'start_time',
    'startTime',
    'start_timestamp',
  );
  const start = started ?? first('timeUnixNano', 'time_unix_nano', 'timestamp', 'Timestamp') ?? 0;
  const end = first('endTimeUnixNano', 'end_time_unix_nano', 'end_time', 'endTime', 'end_timestamp');
  return { start, end: end ?? start + (first('duration') ?? 0) };
}

function timeOf(time: unknown): number {
  if (isList(time)) return Number(time[0]) * 1e9 + Number(time[1]);
  if (time instanceof ExactNumber) return time.toJSON();
  return typeof time === 'string' && Number.isNaN(Number(time)) ? Date.parse(time) * 1e6 : Number(time);
}
