// A Restate object for each chat. The route calls it through Restate's server, which calls back into this process.
import { once } from 'node:events';
import { createServer } from 'node:http2';
import { createEndpointHandler, object, RestatePromise } from '@restatedev/restate-sdk';
import { post } from '../chat-client.mjs';
import { durableTurn } from './durable-loop.mjs';
import { serve, settings } from './route.mjs';

const JSON_BODY = { 'content-type': 'application/json' };
const pages = new Map();

// Each process has an object of its own name, so that a turn runs where its page is.
const name = `chat${process.pid}`;
const handlers = {
  turn: (ctx, turn) =>
    durableTurn(turn, pages.get(turn.chatId), {
      step: (stepName, work) => ctx.run(stepName, work),
      all: (started) => RestatePromise.all(started),
    }),
};
const services = [object({ name, handlers, options: { journalRetention: 0 } })];

// The SDK's own `serve` listens on all interfaces.
const endpoint = createServer(createEndpointHandler({ services, logger: () => {} })).listen(0, '127.0.0.1');
await once(endpoint, 'listening');
const uri = `http://127.0.0.1:${endpoint.address().port}`;
await (await post(`${settings.adminUrl}/deployments`, JSON_BODY, { uri })).dump();

serve(async (turn, page) => {
  pages.set(turn.chatId, page);
  const answer = await post(`${settings.ingressUrl}/${name}/${turn.chatId}/turn`, JSON_BODY, turn);
  await answer.dump();
  pages.delete(turn.chatId);
});
