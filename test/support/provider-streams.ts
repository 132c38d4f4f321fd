import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { LoopbackServer } from './loopback-server';
import { Issued } from './providers/issued';
import { refusalOf } from './providers/refusal-of';
import { modelRequest, wantsStream } from './providers/request';
import { wholeAnswer } from './providers/whole-answer';
import { onEventsSent, open, sendJson, sse } from './providers/wire';

export { answerIn } from './providers/answer-in';
export { anthropic, chat, gemini, responses } from './providers/stream-events';
export { open, sse };

/**
 * A model's server. It refuses what the real one refuses, and otherwise gives prepared answers in order.
 * An answer is a list of stream events, or a function of the response and the request.
 */
export class Provider extends LoopbackServer {
  answers = [];
  requests = [];
  /** Each is `{status, body, request}`. A refused request uses up no answer. */
  refusals = [];
  /** Gives the answer to a request when no prepared one is left. */
  respond = undefined;
  /** The most tokens that a request may have, at four characters each. */
  window = undefined;
  /** The content filter refuses a request if a text in its messages matches this. */
  filter = undefined;
  cannotStream = false;
  refusesStreamOptions = false;
  issued = new Issued();
  server = createServer((incoming, response) => void this.handle(incoming, response));

  prepare(...answers) {
    this.answers = answers;
    this.requests = [];
    this.refusals = [];
  }

  async handle(incoming, response) {
    const request = { at: Date.now(), ...modelRequest(incoming, await json(incoming)) };
    this.requests.push(request);
    const refused = refusalOf(request, this);
    if (refused) {
      this.refusals.push({ ...refused, request });
      return refused.events ? this.send(refused.events, request, response) : sendJson(response, refused);
    }
    const answer =
      this.answers.shift() ?? (await this.respond?.(request)) ?? refusal(400, 'No answer is left.');
    if (typeof answer !== 'function') return this.send(answer, request, response);
    onEventsSent(response, (events) => this.issued.remember(request.api, events));
    answer(response, request);
  }

  send(events, request, response) {
    this.issued.remember(request.api, events);
    if (wantsStream(request)) open(response).end(sse(events));
    else sendJson(response, { status: 200, body: wholeAnswer(request.api, events) });
  }
}

export const refusal = (status, message, headers) => (response) =>
  sendJson(response, { status, body: { type: 'error', error: { type: 'refused', message } } }, headers);
