import { ModulesContainer } from '@nestjs/core';
import type { Type } from '@nestjs/common';
import type { NestFastifyApplication } from '@nestjs/platform-fastify';
import { DocumentBuilder, SwaggerModule } from '@nestjs/swagger';
import type { OpenAPIObject } from '@nestjs/swagger';
import { z } from 'zod';
import { REPLIES } from './replies';
import { describeRequests } from './request-schemas';

const METHODS = ['get', 'post', 'put', 'patch', 'delete'] as const;
const PAGE_POLICY =
  "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; frame-ancestors 'none'";
const FAILURE = {
  description: 'What went wrong, and how to mend it.',
  content: { 'text/plain': { schema: { type: 'string' } } },
};

/** Serves /docs and /openapi.json. The document is made when it is first asked for. */
export function serveApiReference(app: NestFastifyApplication): void {
  app
    .getHttpAdapter()
    .getInstance()
    .addHook('onRequest', (request, reply, done) => {
      if (request.routeOptions.url?.startsWith('/docs')) reply.header('content-security-policy', PAGE_POLICY);
      done();
    });
  SwaggerModule.setup('docs', app, () => createDocument(app), {
    jsonDocumentUrl: 'openapi.json',
    raw: ['json'],
    customSiteTitle: 'Threadlog API',
    // Swagger UI would otherwise ask another host for a badge.
    swaggerOptions: { validatorUrl: null },
  });
}

function createDocument(app: NestFastifyApplication): OpenAPIObject {
  for (const { controllers } of app.get(ModulesContainer).values()) {
    for (const { metatype } of controllers.values()) describeRequests(metatype as Type);
  }
  const outline = new DocumentBuilder()
    .setTitle('Threadlog')
    .setDescription("A user sees only their own conversations, and another's is 404. An admin sees all.")
    .setVersion('1')
    .addBearerAuth({ type: 'http', scheme: 'bearer', bearerFormat: 'opaque' })
    .addApiKey({ type: 'apiKey', in: 'query', name: 'token' }, 'query')
    .addSecurityRequirements('bearer')
    .build();
  const document = SwaggerModule.createDocument(app, outline);

  const paths = Object.entries(document.paths).filter(([path]) => path.startsWith('/api/'));
  for (const operation of paths.flatMap(([, item]) => METHODS.flatMap((method) => item[method] ?? []))) {
    operation.responses.default = FAILURE;
    // Nest takes every header that a handler reads for a required one.
    for (const parameter of operation.parameters ?? []) {
      if ('in' in parameter && parameter.in === 'header') parameter.required = false;
    }
  }
  const replies = Object.entries(REPLIES).map(
    ([name, schema]) =>
      [name, z.toJSONSchema(schema, { target: 'openapi-3.0', io: 'input' }) as object] as const,
  );
  const schemas = { ...document.components?.schemas, ...Object.fromEntries(replies) };
  return { ...document, paths: Object.fromEntries(paths), components: { ...document.components, schemas } };
}
