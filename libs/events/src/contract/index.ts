import { EVENT_TYPES } from '../envelope';
import { asyncApiDocument } from './async-api';
import { eventSchema, schemaPath } from './event-schema';

/** The documents of docs/contract, by their path in it. */
export function contractFiles(): Record<string, object> {
  const schemas = EVENT_TYPES.map((type) => [schemaPath(type), eventSchema(type)] as const);
  return { 'asyncapi.json': asyncApiDocument(), ...Object.fromEntries(schemas) };
}
