import { Readable } from 'node:stream';
import { BadRequestException, Injectable, PayloadTooLargeException } from '@nestjs/common';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { personKey } from '@threadlog/events';
import { isOperator } from '@threadlog/log';
import type { Payer } from '@threadlog/log';
import { AuthGuard, CALLBACK_TOKEN, INTERNAL } from '../auth/auth.guard';
import { RECORDED_WEIGHT, StoredBytes } from '../auth/stored-bytes';
import { Results } from '../conversations/results';
import { GatewaySettings } from '../settings';
import { parsingCost, takesWholeChat } from './body';
import { BodyRoom, SMALL_BYTES } from './body-room';
import type { Share } from './body-room';
import { deferContinue } from './expect-continue';
import { ParsedBytes } from './parsed-bytes';

/** Fastify reads no body for these. */
const BODYLESS_METHODS = ['GET', 'HEAD', 'TRACE'];

/** Of a body that is all files. */
const DECODED_PER_BASE64_BYTE = 3 / 4;

const declaredBytes = ({ headers }: FastifyRequest) => Number(headers['content-length'] ?? 0);
const isChunked = ({ headers }: FastifyRequest) => headers['transfer-encoding'] !== undefined;
const hasBody = (request: FastifyRequest) =>
  !BODYLESS_METHODS.includes(request.method) && (isChunked(request) || declaredBytes(request) > 0);

/** Decides from the headers whether a body is read at all. Nest's guards run only once it has been parsed. */
@Injectable()
export class BodyAdmission {
  private readonly room: BodyRoom;
  private readonly parsed: ParsedBytes;

  constructor(
    private readonly guard: AuthGuard,
    private readonly results: Results,
    private readonly stored: StoredBytes,
    settings: GatewaySettings,
  ) {
    this.room = new BodyRoom(settings);
    this.parsed = new ParsedBytes(settings.THREADLOG_USER_BODY_BYTES_PER_MINUTE);
  }

  install(fastify: FastifyInstance): void {
    const sendContinue = deferContinue(fastify);
    fastify.addHook('preParsing', (request, reply, payload, done) => {
      if (!hasBody(request)) return done();
      this.admit(request, payload).then((body) => {
        // Fastify may yet refuse the content type. It resumes the stream only if it does not.
        body.once('resume', () => sendContinue(reply.raw));
        done(null, body);
      }, done);
    });
    // Not when the connection closes: a handler goes on after its client has hung up, and still holds the body.
    fastify.addHook('onSend', (request, _reply, _payload, done) => {
      request.bodyShare?.release();
      done();
    });
  }

  private async admit(request: FastifyRequest, payload: Readable): Promise<Readable> {
    const sender = await this.senderOf(request);
    const { bodyLimit } = request.routeOptions;
    if (declaredBytes(request) > bodyLimit)
      throw new PayloadTooLargeException(
        `The body is over this route's limit of ${bodyLimit / 2 ** 20} MiB.`,
      );
    if (!isOperator(sender)) await this.holdToBudgets(request, sender);
    // Fastify would wait for this body for good, and never answer.
    if (payload.destroyed) throw new BadRequestException('The connection closed before the body was read.');

    const share = this.room.shareFor(personKey(sender));
    request.bodyShare = share;
    if (isChunked(request)) return counting(payload, share);
    share.take(declaredBytes(request));
    return payload;
  }

  private async holdToBudgets(request: FastifyRequest, sender: Payer): Promise<void> {
    const { url, config } = request.routeOptions;
    const weight = this.guard.isMarked(config.marked ?? [], INTERNAL) ? RECORDED_WEIGHT : 1;
    const bytes = declaredBytes(request) * weight;
    request.beforeParsing = (body) => {
      // Its length was not known, or other bodies have been counted since it was let in.
      if (body.length > SMALL_BYTES) this.parsed.check(personKey(sender), body.length * weight);
      this.parsed.add(personKey(sender), parsingCost(body) * weight);
    };
    // A small body may be an approval or a stop, which no budget of bytes holds up.
    if (declaredBytes(request) <= SMALL_BYTES) return;
    this.parsed.check(personKey(sender), bytes);
    // The length of a whole chat says nothing of how much in it is new.
    if (!takesWholeChat(url)) await this.stored.check(sender, bytes * DECODED_PER_BASE64_BYTE);
  }

  /** Whose room the body takes. Throws the refusal of a sender who may not use the route. */
  private senderOf(request: FastifyRequest): Promise<Payer> {
    const route = request.routeOptions.config.marked ?? [];
    if (!this.guard.isMarked(route, CALLBACK_TOKEN)) return this.guard.signIn(request, route);
    const { token = '' } = request.params as { token?: string };
    return this.results.callBack(token);
  }
}

/** A body of unknown length takes its room as it comes. */
function counting(payload: Readable, share: Share): Readable {
  async function* chunks() {
    // Destroying the request would close its connection before the refusal is sent.
    for await (const chunk of payload.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
      share.take(chunk.length);
      yield chunk;
    }
  }
  // Fastify stops listening once it has refused a body, and an error that nobody hears ends the process.
  return Readable.from(chunks(), { objectMode: false }).on('error', () => {});
}
