import type { NestFastifyApplication } from '@nestjs/platform-fastify';
import {
  ApiBody,
  ApiHeader,
  ApiOperation,
  ApiParam,
  ApiQuery,
  ApiResponse,
  DocumentBuilder,
  SwaggerModule,
} from '@nestjs/swagger';
import type { OpenAPIObject } from '@nestjs/swagger';
import type { onRequestHookHandler } from 'fastify';
import { z } from 'zod';
import { SHAPES } from '@threadlog/api';
import type { ShapeName } from '@threadlog/api';
import { EXAMPLE_BODIES } from './example-bodies';
import type { RouteOptions } from './route';

const PAGE_POLICY =
  "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; frame-ancestors 'none'";
const FAILURE = {
  description: 'What went wrong, and how to mend it.',
  content: { 'text/plain': { schema: { type: 'string' } } },
};

export const jsonSchemaOf = (shape: z.ZodType): object =>
  z.toJSONSchema(shape, { target: 'openapi-3.0', io: 'input' });

const schemaNamed = (name: ShapeName) => ({ schema: { $ref: `#/components/schemas/${name}` } });

export function describeRoute(
  method: string,
  path: string,
  summary: string,
  options: RouteOptions,
): MethodDecorator[] {
  const { takes, gives, streams, header, status = 200 } = options;
  const answer = streams ?? gives;
  const content = answer && { [streams ? 'text/event-stream' : 'application/json']: schemaNamed(answer) };
  const description = streams ? 'Server-sent events. The schema is that of their data.' : 'Success.';
  const parts: MethodDecorator[] = [
    ApiOperation({ summary }),
    ApiResponse({ status, description, content }),
    ApiResponse({ status: 'default', ...FAILURE }),
  ];
  for (const [, name = ''] of path.matchAll(/:(\w+)/g)) parts.push(ApiParam({ name, type: 'string' }));
  if (header) parts.push(ApiHeader({ name: header, required: false }));
  if (!takes) return parts;
  if (method !== 'GET') return [...parts, ApiBody(schemaNamed(takes))];
  const { properties } = jsonSchemaOf(SHAPES[takes]) as { properties: Record<string, object> };
  return [
    ...parts,
    ...Object.entries(properties).map(([name, schema]) => ApiQuery({ name, required: false, schema })),
  ];
}

const setPagePolicy: onRequestHookHandler = (_request, reply, done) => {
  reply.header('content-security-policy', PAGE_POLICY);
  done();
};

/** Serves /docs and /openapi.json. The document is made when it is first asked for. */
export function serveApiReference(app: NestFastifyApplication): void {
  app
    .getHttpAdapter()
    .getInstance()
    .addHook('onRoute', (route) => {
      if (route.url.startsWith('/docs')) route.onRequest = [route.onRequest ?? [], setPagePolicy].flat();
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
  const outline = new DocumentBuilder()
    .setTitle('Threadlog')
    .setDescription(
      "A user sees only their own conversations, and another's is 404. An admin sees all, or acts for one customer " +
        'through the headers Threadlog-User, Threadlog-Tenant, Threadlog-Roles and Threadlog-Context.',
    )
    .setVersion('1')
    .addBearerAuth({ type: 'http', scheme: 'bearer', bearerFormat: 'opaque, or a JWT' })
    .addApiKey({ type: 'apiKey', in: 'query', name: 'token' }, 'query')
    .addSecurityRequirements('bearer')
    .build();
  const document = SwaggerModule.createDocument(app, outline);

  const paths = Object.fromEntries(
    Object.entries(document.paths).filter(([path]) => path.startsWith('/api/')),
  );
  const schemas = Object.fromEntries(
    Object.entries(SHAPES).map(([name, shape]) => [
      name,
      { ...jsonSchemaOf(shape), example: EXAMPLE_BODIES[name as ShapeName] },
    ]),
  );
  return { ...document, paths, components: { ...document.components, schemas } };
}
