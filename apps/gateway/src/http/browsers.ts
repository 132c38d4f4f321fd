import type { NestFastifyApplication } from '@nestjs/platform-fastify';
import helmet from 'helmet';

const securityHeaders = helmet({
  contentSecurityPolicy: {
    useDefaults: false,
    directives: { defaultSrc: ["'none'"], frameAncestors: ["'none'"] },
  },
  xFrameOptions: { action: 'deny' },
  // The gateway speaks plain HTTP. This is for whoever terminates TLS to decide.
  strictTransportSecurity: false,
});

/** Security headers on every answer, and CORS for the listed origins. A page replaces the policy with its own. */
export function protectBrowsers(app: NestFastifyApplication, corsOrigins: string[]): void {
  const fastify = app.getHttpAdapter().getInstance();
  fastify.addHook('onRequest', (request, reply, done) =>
    securityHeaders(request.raw, reply.raw, () => done()),
  );
  if (corsOrigins.length === 0) return;
  app.enableCors({
    origin: corsOrigins,
    methods: ['GET', 'POST', 'PUT', 'PATCH', 'DELETE'],
    exposedHeaders: [
      'retry-after',
      'threadlog-stream-start',
      'threadlog-conversation-id',
      'content-disposition',
    ],
    maxAge: 600,
  });
}
