import type { NatsConnection } from 'nats';

const DEFAULT_MAX_PAYLOAD = 1024 * 1024;

export function isOlderThan(nats: NatsConnection, version: string): boolean {
  return (nats.info?.version ?? '').localeCompare(version, 'en', { numeric: true }) < 0;
}

export function maxPayload(nats: NatsConnection): number {
  return nats.info?.max_payload ?? DEFAULT_MAX_PAYLOAD;
}

/** Half of the server's max_payload, which also has to fit a lookup's reply in base64, and at most 512 KiB. */
export function maxMessageBytes(nats: NatsConnection): number {
  return Math.floor(Math.min(maxPayload(nats), DEFAULT_MAX_PAYLOAD) / 2);
}
