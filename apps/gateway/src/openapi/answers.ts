import { applyDecorators } from '@nestjs/common';
import { ApiOperation, ApiResponse } from '@nestjs/swagger';
import type { ReplyName } from './replies';

/** Says in the OpenAPI document what a route does, and names the schema of its answer. */
export function Answers(summary: string, reply: ReplyName, status = 200) {
  const schema = { $ref: `#/components/schemas/${reply}` };
  return applyDecorators(ApiOperation({ summary }), ApiResponse({ status, description: 'Success.', schema }));
}

export function Streams(summary: string) {
  const content = { 'text/event-stream': { schema: { type: 'string' } } };
  return applyDecorators(
    ApiOperation({ summary }),
    ApiResponse({ status: 200, description: 'Server-sent events.', content }),
  );
}
