// The shop's own server: its page, its sign-in, and the systems that the agent's tools reach.
import fastifyStatic from '@fastify/static';
import Fastify from 'fastify';
import { errors, jwtVerify, SignJWT } from 'jose';

/** There are no passwords here. In a product, your identity provider issues these tokens. */
const ROLES = new Map([
  ['customer', []],
  ['neighbour', []],
  ['supervisor', ['supervisor']],
]);

/** A message's 10 MiB of files, as base64. */
const PHOTO_BYTES = 14 * 2 ** 20;

export function createShop({ pageDir, jwtSecret, shopKey, gatewayUrl }) {
  const key = Buffer.from(jwtSecret);
  const refunds = [];
  /** The latest of each conversation. */
  const photos = new Map();
  const pickups = new Map();
  const shop = Fastify({ forceCloseConnections: true });
  shop.register(fastifyStatic, { root: pageDir });

  shop.post('/sign-in', async ({ body }, reply) => {
    const roles = ROLES.get(body?.user);
    if (!roles) return reply.code(400).send('user must be customer, neighbour or supervisor.');
    const jwt = new SignJWT({ roles, tenant: 'shop' }).setProtectedHeader({ alg: 'HS256' });
    return {
      user: body.user,
      gatewayUrl,
      token: await jwt.setSubject(body.user).setExpirationTime('8h').sign(key),
    };
  });

  const tokenOf = ({ headers }) => headers.authorization?.replace('Bearer ', '') ?? '';
  const forTools = {
    onRequest: async (request, reply) => (tokenOf(request) === shopKey ? undefined : reply.code(401).send()),
  };
  shop.post('/shop/photos/:thread', { ...forTools, bodyLimit: PHOTO_BYTES }, ({ params, body }) => {
    photos.set(params.thread, body.url);
    return { filed: true };
  });
  shop.post('/shop/refunds', forTools, ({ body: { order, usd, customer } }) => {
    refunds.push({ order, usd, customer });
    return { refunded_usd: usd };
  });
  shop.post('/shop/pickups', forTools, ({ body: { idempotencyKey, order, callbackUrl } }) => {
    pickups.set(idempotencyKey, { order, callbackUrl });
    return {};
  });

  const forStaff = {
    async onRequest(request, reply) {
      const signedIn = await jwtVerify(tokenOf(request), key).catch((error) => {
        if (!(error instanceof errors.JOSEError)) throw error;
      });
      if (!signedIn?.payload.roles.includes('supervisor')) return reply.code(403).send();
    },
  };
  shop.get('/shop/photos/:thread', forStaff, ({ params }) => ({ url: photos.get(params.thread) }));
  shop.get('/shop/work', forStaff, () => ({
    refunds,
    pickups: [...pickups].map(([id, { order }]) => ({ id, order })),
  }));

  // The job's end. It needs no credential but the address that it was given.
  shop.post('/shop/pickups/:id/book', forStaff, async ({ params: { id } }, reply) => {
    if (!pickups.has(id)) return reply.code(404).send();
    const { order, callbackUrl } = pickups.get(id);
    const { status } = await fetch(callbackUrl, {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ output: `A courier will collect order ${order} tomorrow.` }),
    });
    if (status >= 500) return reply.code(503).send('Threadlog is unavailable. Try again.');
    pickups.delete(id);
    return {};
  });
  return shop;
}
