import { randomUUID } from 'node:crypto';
import { asSchema } from '@ai-sdk/provider-utils';
import type { FlexibleSchema, Schema } from '@ai-sdk/provider-utils';
import { z } from 'zod';
import type { Connect } from '@threadlog-apps/gateway';
import { GatewayError } from '@threadlog/api/client';
import type { RunResult } from '@threadlog/api/client';
import { checkOptions } from './options';
import { serve, signInOf } from './serve';
import type { RunOptions, TypedRunResult } from './types';

const NAMES = [
  'as',
  'threadId',
  'agent',
  'mode',
  'output',
  'page',
  'metadata',
  'idempotencyKey',
  'waitMs',
  'signal',
];
/** The gateway checks the values. A name is checked here, since `{ user }` in place of `{ as }` would run as the admin. */
const shape = z.partialRecord(z.enum(NAMES), z.unknown());

export async function runTurn<Output>(
  connect: Connect,
  content: string,
  options: RunOptions<Output> = {},
): Promise<TypedRunResult<Output>> {
  checkOptions(shape, options, 'run');
  const { threadId, agent, mode, page, metadata, waitMs, signal, idempotencyKey = randomUUID() } = options;
  const signIn = signInOf(options, 'admin');
  const schema = typedSchemaIn(options.output);
  const output = schema ? await schema.jsonSchema : options.output;
  const fields = { content, thread_id: threadId, agent, mode, output, page, metadata };
  const headers = Object.entries({ 'content-type': 'application/json', 'idempotency-key': idempotencyKey });
  const deadline = performance.now() + (waitMs ?? Infinity);
  let msLeft = waitMs === Infinity ? undefined : waitMs;
  // The gateway bounds one wait, and a repeat with the same key goes on waiting for the same turn.
  for (;;) {
    const body = [Buffer.from(JSON.stringify({ ...fields, wait_ms: msLeft }))];
    const response = await serve(connect, signIn, '/api/run', { method: 'POST', headers, body, signal });
    if (!response.ok) throw new GatewayError(await response.text(), response.status);
    const turn = (await response.json()) as RunResult;
    if (msLeft !== undefined) msLeft = Math.floor(deadline - performance.now());
    const isOver = response.status !== 202 || (msLeft !== undefined && msLeft <= 0);
    if (isOver) return { ...turn, output: (await outputOf(turn, schema)) as Output | null };
  }
}

/** A zod schema, or the AI SDK's `jsonSchema()`. What `z.toJSONSchema()` gives is marked as zod's, but is not. */
function typedSchemaIn(output: RunOptions['output']): Schema | undefined {
  if (!output || '$schema' in output) return undefined;
  return '~standard' in output || 'jsonSchema' in output ? asSchema(output as FlexibleSchema) : undefined;
}

/** The engine had only the JSON Schema, which lacks refinements and transforms. */
async function outputOf({ output, turn_id }: RunResult, schema: Schema | undefined): Promise<unknown> {
  if (output === null || output === undefined || !schema?.validate) return output;
  const result = await schema.validate(output);
  if (result.success) return result.value;
  throw new Error(`The answer of turn ${turn_id} does not fit the output schema: ${result.error.message}`, {
    cause: result.error,
  });
}
