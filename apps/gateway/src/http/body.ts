import { BadRequestException } from '@nestjs/common';
import type { FastifyInstance } from 'fastify';
import { isTooDeep, JSON_LIMITS } from '@threadlog/turn';

/** v1's limit. It leaves room for a message of the largest size with every character escaped. */
export const BODY_LIMIT_BYTES = 14 * 1024 * 1024;

const utf8 = new TextDecoder('utf-8', { fatal: true });

/** JSON only, so that any other content type is a 415. An empty body is none, as v1's page sends for thread/new. */
export function acceptJsonOnly(fastify: FastifyInstance): void {
  fastify.removeAllContentTypeParsers();
  fastify.addContentTypeParser('application/json', { parseAs: 'buffer' }, (_request, bytes: Buffer, done) => {
    let body: unknown;
    try {
      body = bytes.length === 0 ? undefined : JSON.parse(utf8.decode(bytes));
    } catch {
      return done(new BadRequestException('The body is not valid JSON in UTF-8.'));
    }
    if (!isTooDeep(body)) return done(null, body);
    return done(new BadRequestException(`The body nests deeper than ${JSON_LIMITS.depth} levels.`));
  });
}
