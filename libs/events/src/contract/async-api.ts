import { eventDefinitions } from '../definitions';
import { EVENT_TYPES, SCHEMA_VERSION } from '../envelope';
import type { EventType } from '../envelope';
import { schemaPath } from './event-schema';

function message(type: EventType): object {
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

export function asyncApiDocument(): object {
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
