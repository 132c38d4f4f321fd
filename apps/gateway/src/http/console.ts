import { join } from 'node:path';
import { fastifyStatic } from '@fastify/static';
import type { FastifyInstance } from 'fastify';

/** Where the build puts the console, seen from this file in dist. */
const FILES = join(__dirname, '../../../console');

/** The console's own addresses. Anything else stays a 404. */
const PAGES = [
  '/',
  '/conversations',
  '/conversations/:id',
  '/conversations/:id/log',
  '/approvals',
  '/missions',
  '/overview',
  '/inbox',
  '/memories',
  '/held',
];

const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "font-src 'self'",
  // A file needs the user's token, so a picture is fetched first and then shown.
  "img-src 'self' blob:",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
].join('; ');

/** The files hold no data, so they are served beside Nest's routes and need no token. */
export async function serveConsole(server: FastifyInstance): Promise<void> {
  // An asset's name holds a hash of its content.
  await server.register(fastifyStatic, {
    root: join(FILES, 'assets'),
    prefix: '/assets/',
    index: false,
    immutable: true,
    maxAge: '1y',
  });
  for (const page of PAGES) {
    server.get(page, (_request, reply) =>
      reply
        .headers({
          'content-security-policy': POLICY,
          // The address may hold a token.
          'referrer-policy': 'no-referrer',
          'cache-control': 'no-store',
        })
        .sendFile('index.html', FILES, { cacheControl: false }),
    );
  }
}
