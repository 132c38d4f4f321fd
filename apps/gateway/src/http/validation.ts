import { BadRequestException, UnprocessableEntityException } from '@nestjs/common';
import { memoize } from 'es-toolkit/function';
import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { SHAPES, uuid } from '@threadlog/api';
import type { ShapeName } from '@threadlog/api';
import { isObject } from '@threadlog/turn';

export function readId(text: string, name = 'id'): string {
  const { data } = uuid.safeParse(text);
  if (data === undefined) throw new BadRequestException(`${name} must be a UUID`);
  return data;
}

const prepared = memoize((name: ShapeName) => {
  const schema = SHAPES[name] as z.ZodObject;
  const known = Object.entries(schema.shape).map(([field, type]) => ({
    field,
    mayBeNull: type instanceof z.ZodNullable,
  }));
  return { schema: z.compile(schema), known };
});

/** As in v1: a missing or mistyped field of a body is 422, and any other wrong value is 400. A null counts as absent, unless the field may be null. */
export function readFields(name: ShapeName, { method, body, query }: FastifyRequest): unknown {
  const { schema, known } = prepared(name);
  const first = known[0]?.field;
  const isBody = method === 'POST' || method === 'PUT' || method === 'PATCH';
  const given = isBody ? body : query;
  if (given === undefined)
    throw new BadRequestException(`The body is empty. Send a JSON object with ${first}.`);
  if (!isObject(given))
    throw new UnprocessableEntityException(`The body must be a JSON object with ${first}.`);

  const fields: Record<string, unknown> = {};
  for (const { field, mayBeNull } of known)
    fields[field] = mayBeNull ? given[field] : (given[field] ?? undefined);
  const { data, error } = schema.safeParse(fields, { reportInput: true, error: typeMessage });
  if (data) return data;
  const mistyped = isBody ? error.issues.filter(isMistyped) : [];
  throw mistyped.length > 0
    ? new UnprocessableEntityException(describe(mistyped))
    : new BadRequestException(describe(error.issues));
}

function typeMessage(issue: z.core.$ZodRawIssue): string | undefined {
  if (issue.code !== 'invalid_type') return undefined;
  return `must be ${/^[ao]/.test(issue.expected) ? 'an' : 'a'} ${issue.expected}`;
}

/** zod calls anything outside a list of texts a wrong value, whatever its type. */
const isMistyped = ({ code, input }: z.core.$ZodIssue) =>
  code === 'invalid_type' || (code === 'invalid_value' && typeof input !== 'string');

const describe = (issues: z.core.$ZodIssue[]) =>
  issues.map(({ path, message }) => `${z.core.toDotPath(path)} ${message}`).join('; ');
