import { z } from 'zod';
import { eventDefinitions } from '../definitions';
import { envelope, SCHEMA_VERSION } from '../envelope';
import type { EventType } from '../envelope';

export const schemaPath = (type: EventType) => `events/${type}.json`;

/** The whole message, envelope and data. Draft 7 is the one that AsyncAPI reads. */
export function eventSchema(type: EventType): object {
  const data = eventDefinitions[type];
  const event = envelope
    .extend({ type: z.literal(type), schemaversion: z.literal(SCHEMA_VERSION), data })
    .meta({ title: type, description: data.description });
  return z.toJSONSchema(event, {
    target: 'draft-7',
    // As input, objects allow further fields, so a later release's events still fit today's schemas.
    io: 'input',
    override({ jsonSchema }) {
      if (jsonSchema.format) delete jsonSchema.pattern;
      if (jsonSchema.maximum === Number.MAX_SAFE_INTEGER) delete jsonSchema.maximum;
    },
  });
}
