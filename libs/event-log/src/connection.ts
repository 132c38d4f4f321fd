import { connect, ErrorCode, NatsError } from 'nats';
import type { ConnectionOptions, JetStreamClient, JetStreamManager, NatsConnection } from 'nats';
import { LogUnavailableError, UnfitServerError } from './errors';
import { Names } from './names';

export interface LogSettings {
  /** One URL, or several with commas between them. */
  natsUrl: string;
  namespace: string;
  replicas: number;
}

/** What the parts of this lib share. */
export interface Broker {
  nats: NatsConnection;
  jetstream: JetStreamClient;
  manager: JetStreamManager;
  names: Names;
  replicas: number;
}

export const REQUEST_TIMEOUT_MS = 2000;

export function natsUrls(natsUrl: string): URL[] {
  return natsUrl.split(',').map((url) => new URL(url.includes('://') ? url.trim() : `nats://${url.trim()}`));
}

export function connectionOptions(natsUrl: string): ConnectionOptions {
  const urls = natsUrls(natsUrl);
  // The client drops the scheme and the credentials of a URL, so they are passed as options.
  const login = urls.find((url) => url.username);
  const [user, pass] = [login?.username, login?.password].map((part) => part && decodeURIComponent(part));
  return {
    servers: urls.map((url) => url.host),
    ...(pass ? { user, pass } : user && { token: user }),
    ...(urls.some((url) => url.protocol === 'tls:') && { tls: {} }),
    name: 'threadlog',
    timeout: 5000,
    maxReconnectAttempts: -1,
    reconnectTimeWait: 250,
    reconnectJitterTLS: 100,
    ignoreAuthErrorAbort: true,
    pingInterval: 5000,
    noAsyncTraces: true,
  };
}

export async function connectBroker({ natsUrl, namespace, replicas }: LogSettings): Promise<Broker> {
  const nats = await connect(connectionOptions(natsUrl)).catch((error: unknown) => {
    if (error instanceof NatsError && error.code === (ErrorCode.AuthorizationViolation as string)) {
      throw new UnfitServerError(
        'NATS refused the credentials. Set NATS_URL to nats://user:password@host:port.',
      );
    }
    throw new LogUnavailableError('connect', error);
  });
  const options = { timeout: REQUEST_TIMEOUT_MS, checkAPI: false };
  return {
    nats,
    jetstream: nats.jetstream(options),
    manager: await nats.jetstreamManager(options),
    names: new Names(namespace),
    replicas,
  };
}
