import helmet from '@fastify/helmet';
import type { NestFastifyApplication } from '@nestjs/platform-fastify';

/** Security headers on every answer, and CORS for the listed origins. A page replaces the policy with its own. */
export async function protectBrowsers(app: NestFastifyApplication, corsOrigins: string[]): Promise<void> {
  await app.register(helmet, {
    contentSecurityPolicy: {
      useDefaults: false,
      directives: { defaultSrc: ["'none'"], frameAncestors: ["'none'"] },
    },
    xFrameOptions: { action: 'deny' },
    // The gateway speaks plain HTTP. This is for whoever terminates TLS to decide.
    strictTransportSecurity: false,
  });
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
