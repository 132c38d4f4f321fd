// Writes the contract from the event definitions, to docs/contract or to the folder that is given. Build first.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const require = createRequire(import.meta.url);
const { z } = require('zod');
const { envelope, eventDefinitions, EVENT_TYPES, SCHEMA_VERSION } = require('../dist/libs/events/src');

const schemaPath = (type) => `events/${type}.json`;

/** The whole message, envelope and data. Draft 7 is the one that AsyncAPI reads. */
function eventSchema(type) {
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

function message(type) {
  return {
    name: type,
    summary: eventDefinitions[type].description,
    headers: {
      type: 'object',
      properties: {
        'Threadlog-Type': { type: 'string', const: type },
        'Nats-Msg-Id': { type: 'string', description: '<conversation id>:<version>' },
      },
      required: ['Threadlog-Type', 'Nats-Msg-Id'],
    },
    payload: { $ref: `./${schemaPath(type)}` },
  };
}

function asyncApiDocument() {
  return {
    asyncapi: '3.0.0',
    info: {
      title: 'Threadlog events',
      version: String(SCHEMA_VERSION),
      description:
        'Each message is one CloudEvents 1.0 JSON object, kept in the JetStream stream that has the name of the ' +
        'namespace in upper case. Readers ignore fields and types that they do not know.',
    },
    defaultContentType: 'application/cloudevents+json',
    servers: {
      nats: { host: '{host}', protocol: 'nats', variables: { host: { default: '127.0.0.1:4222' } } },
    },
    channels: {
      conversation: {
        address: '{namespace}.events.{partition}.{conversation_id}',
        description: "One conversation's events, in the order of their `version`.",
        parameters: {
          namespace: { description: 'THREADLOG_NAMESPACE.', default: 'threadlog' },
          partition: { description: 'The last digit of the id.', enum: [...'0123456789abcdef'] },
          conversation_id: { description: 'A UUID in lower case.', location: '$message.payload#/subject' },
        },
        messages: Object.fromEntries(EVENT_TYPES.map((type) => [type, message(type)])),
      },
    },
    operations: { appendEvent: { action: 'send', channel: { $ref: '#/channels/conversation' } } },
  };
}

const directory = process.argv[2] ?? fileURLToPath(new URL('../docs/contract', import.meta.url));
const files = [
  ['asyncapi.json', asyncApiDocument()],
  ...EVENT_TYPES.map((type) => [schemaPath(type), eventSchema(type)]),
];

rmSync(join(directory, 'events'), { recursive: true, force: true });
mkdirSync(join(directory, 'events'), { recursive: true });
for (const [path, document] of files)
  writeFileSync(join(directory, path), `${JSON.stringify(document, null, 2)}\n`);
console.error(`Wrote ${files.length} files to ${directory}.`);
