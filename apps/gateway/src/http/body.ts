import { BadRequestException, PayloadTooLargeException } from '@nestjs/common';
import type { FastifyInstance } from 'fastify';
import { parse, stringify } from 'lossless-json';
import { firstInexactNumber, isObject, isTooDeep, JSON_LIMITS } from '@threadlog/turn';

/** v1's limit. It leaves room for a message of the largest size with every character escaped. */
export const BODY_LIMIT_BYTES = 14 * 1024 * 1024;

/** These clients send the whole chat each time, with every file that is in it. */
const WHOLE_CHAT = { routes: ['/api/ai-sdk/chat', '/api/ag-ui'], bytes: 64 * 1024 * 1024, values: 1_000_000 };

/** Parsing a value takes about as long as so many bytes of a long string. */
const VALUE_COST_BYTES = 32;
const MOST_COUNTED_VALUES = 10_000_000;

export const takesWholeChat = (route = '') => WHOLE_CHAT.routes.includes(route);

/** In bytes. */
export const parsingCost = (bytes: Buffer) =>
  bytes.length + VALUE_COST_BYTES * countValues(bytes, MOST_COUNTED_VALUES);

const utf8 = new TextDecoder('utf-8', { fatal: true });

/** JSON only, so that any other content type is a 415. An empty body is none, as v1's page sends for thread/new. */
export function acceptJsonOnly(fastify: FastifyInstance): void {
  fastify.addHook('onRoute', (route) => {
    if (takesWholeChat(route.url)) route.bodyLimit = WHOLE_CHAT.bytes;
  });
  fastify.removeAllContentTypeParsers();
  fastify.addContentTypeParser('application/json', { parseAs: 'buffer' }, (request, bytes: Buffer, done) => {
    let body: unknown;
    try {
      request.beforeParsing?.(bytes);
      body = bytes.length === 0 ? undefined : readJson(bytes);
    } catch (error) {
      return done(error as Error);
    }
    return done(null, body);
  });
}

function readJson(bytes: Buffer): unknown {
  // Parsing takes memory for each value, so the room for files must not be filled with anything else.
  if (bytes.length > BODY_LIMIT_BYTES && countValues(bytes, WHOLE_CHAT.values) > WHOLE_CHAT.values)
    throw new PayloadTooLargeException(
      'A body over 14 MiB may have at most a million values. Send only the last messages.',
    );
  let text: string;
  let body: unknown;
  try {
    text = utf8.decode(bytes);
    body = JSON.parse(text);
  } catch {
    throw new BadRequestException('The body is not valid JSON in UTF-8.');
  }
  if (isTooDeep(body))
    throw new BadRequestException(`The body nests deeper than ${JSON_LIMITS.depth} levels.`);
  if (!isObject(body)) return body;
  // Only the text still shows numbers as they were written.
  const hasValueOutput = body.output !== undefined && body.output !== null && typeof body.output !== 'string';
  const number = isObject(body.arguments) || hasValueOutput ? firstInexactNumber(text) : undefined;
  if (number === undefined) return body;
  if (!isObject(body.arguments)) return { ...body, output: exactOutput(text) };
  throw new BadRequestException(
    `arguments has the number ${number}, which cannot reach the tool exactly. Quote it as a string.`,
  );
}

/** A result is stored as text, so it can keep the digits that parsing would round. */
function exactOutput(text: string): string | undefined {
  const { output } = parse(text, null, { onDuplicateKey: ({ newValue }) => newValue }) as { output: unknown };
  return stringify(output);
}

/** Marks within strings count too. It stops once it has passed `most`. */
function countValues(bytes: Buffer, most: number): number {
  let values = 0;
  for (const mark of ',[{') {
    const code = mark.charCodeAt(0);
    for (let at = bytes.indexOf(code); at >= 0; at = bytes.indexOf(code, at + 1)) {
      values++;
      if (values > most) return values;
    }
  }
  return values;
}
