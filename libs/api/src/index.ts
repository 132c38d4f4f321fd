import { pick } from 'es-toolkit/object';
import type { z, ZodObject } from 'zod';
import * as frames from './frames';
import * as pageRequests from './page-requests';
import * as reports from './reports';
import * as replies from './replies';
import * as requests from './requests';
import * as v1Replies from './v1-replies';

export { rowTime, uuid } from './fields';
export { runWaitOf } from './run-wait';

/** Every HTTP shape, by its name in the OpenAPI document. Validation and the client's types derive from these. */
export const SHAPES = { ...requests, ...pageRequests, ...v1Replies, ...replies, ...reports, ...frames };

export type ShapeName = keyof typeof SHAPES;

/** For a request, it is as the handler gets it. */
export type Shape<Name extends ShapeName> = z.output<(typeof SHAPES)[Name]>;

/** The fields of `source` that a reply has, such as a row's without those that clients do not get. */
export function asShape<Name extends ShapeName>(name: Name, source: Shape<Name> & object): Shape<Name> {
  const fields = Object.keys((SHAPES[name] as ZodObject).shape);
  return pick(source as Record<string, unknown>, fields) as Shape<Name>;
}
