import { createServer } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { LoopbackServer } from './loopback-server';

const plain = (value) => (value.arrayValue ? value.arrayValue.values.map(plain) : Object.values(value)[0]);
const byKey = (attributes = []) =>
  Object.fromEntries(attributes.map(({ key, value }) => [key, plain(value)]));
const inMs = (nanos) => Number(BigInt(nanos) / 1_000_000n);

/** An OTLP/HTTP receiver. It decodes JSON, and keeps any other body as bytes. */
export class Receiver extends LoopbackServer {
  requests = [];
  spans = [];
  /** Gives the status for a request's spans. Only those that get 200 are kept. */
  statusFor = () => 200;
  server = createServer(async (request, response) => {
    const { url, headers } = request;
    const body = await buffer(request);
    const isJson = headers['content-type'] === 'application/json';
    const spans = isJson ? spansIn(JSON.parse(body)) : [];
    const status = url === '/v1/traces' ? this.statusFor(spans) : 404;
    this.requests.push({ headers, body, status });
    if (status === 200) this.spans.push(...spans);
    response.writeHead(status, { 'content-type': headers['content-type'] }).end(isJson ? '{}' : '');
  });

  /** Undefined until some have come. */
  spansOf(turnId) {
    const spans = this.spans.filter(({ attributes }) => attributes['threadlog.turn.id'] === turnId);
    return spans.length > 0 ? spans : undefined;
  }
}

function spansIn({ resourceSpans }) {
  return resourceSpans.flatMap(({ resource, scopeSpans }) =>
    scopeSpans.flatMap(({ spans }) =>
      spans.map((span) => ({
        ...span,
        resource: byKey(resource.attributes),
        attributes: byKey(span.attributes),
        start: inMs(span.startTimeUnixNano),
        end: inMs(span.endTimeUnixNano),
        events: span.events.map(({ name, timeUnixNano }) => [name, inMs(timeUnixNano)]),
      })),
    ),
  );
}

/** The names below a parent, indented by depth. */
export function treeOf(spans, parentId = undefined, indent = '') {
  return spans
    .filter(({ parentSpanId }) => parentSpanId === parentId)
    .flatMap(({ name, spanId }) => [indent + name, ...treeOf(spans, spanId, `${indent}  `)]);
}
