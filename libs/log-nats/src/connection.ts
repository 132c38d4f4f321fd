import { connect, ErrorCode, NatsError } from 'nats';
import type { ConnectionOptions, JetStreamClient, JetStreamManager, NatsConnection } from 'nats';
import { REQUEST_TIMEOUT_MS } from '@threadlog/log';
import { unavailable, UnfitServerError } from './errors';
import type { Access } from './access';
import { Intake } from './intake';
import { Names } from './names';
import { Space } from './space';

export interface LogSettings {
  /** One URL, or several with commas between them. */
  natsUrl: string;
  namespace: string;
  replicas: number;
  /** The size of each stream. Without it they have none. */
  maxBytes?: number;
  access?: Access;
}

export const MOST_REPLICAS = 5;

/** What the parts of this lib share. */
export interface Broker {
  nats: NatsConnection;
  jetstream: JetStreamClient;
  manager: JetStreamManager;
  names: Names;
  replicas: number;
  maxBytes?: number;
  space: Space;
  intake: Intake;
  warn: (message: string) => void;
}

function natsUrls(natsUrl: string): URL[] {
  return natsUrl.split(',').map((url) => new URL(url.includes('://') ? url.trim() : `nats://${url.trim()}`));
}

export function isNatsUrl(text: string): boolean {
  try {
    return natsUrls(text).every((url) => ['nats:', 'tls:'].includes(url.protocol) && url.hostname !== '');
  } catch {
    return false;
  }
}

export function connectionOptions(natsUrl: string, access?: Access): ConnectionOptions {
  const urls = natsUrls(natsUrl);
  // The client drops the scheme and the credentials of a URL, so they are passed as options.
  const login = urls.find((url) => url.username);
  const [user, pass] = [login?.username, login?.password].map((part) => part && decodeURIComponent(part));
  return {
    servers: urls.map((url) => url.host),
    ...(pass ? { user, pass } : user && { token: user }),
    ...(urls.some((url) => url.protocol === 'tls:') && { tls: {} }),
    ...access,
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

export async function connectBroker(settings: LogSettings, warn: (message: string) => void): Promise<Broker> {
  const { natsUrl, access, namespace, replicas, maxBytes } = settings;
  const nats = await connect(connectionOptions(natsUrl, access)).catch((error: unknown) => {
    const refusal = refusalOf(error);
    if (refusal) throw new UnfitServerError(refusal, { cause: error });
    const outage = unavailable('connect', error);
    // The client does not pass on that a server has turned its certificate down.
    if (error instanceof NatsError && error.code === (ErrorCode.Timeout as string))
      outage.message += ' If it wants a client certificate, check NATS_CERT and NATS_KEY.';
    throw outage;
  });
  const options = { timeout: REQUEST_TIMEOUT_MS, checkAPI: false };
  const link = {
    nats,
    jetstream: nats.jetstream(options),
    manager: await nats.jetstreamManager(options),
    names: new Names(namespace),
    replicas,
    maxBytes,
  };
  return { ...link, space: new Space(link), intake: new Intake(), warn };
}

const REFUSED_LOGIN = new Set<string>([ErrorCode.AuthorizationViolation, ErrorCode.AuthenticationExpired]);
const UNTRUSTED_SERVER = /^(UNABLE_TO_|SELF_SIGNED_|DEPTH_ZERO_|CERT_|ERR_TLS_CERT_)/;

/** Names the setting at fault, if trying to connect again cannot help. */
function refusalOf(error: unknown): string | undefined {
  if (!(error instanceof Error)) return undefined;
  const inner = (error instanceof NatsError && error.chainedError) || error;
  const { code = '' } = inner as NodeJS.ErrnoException;
  if (REFUSED_LOGIN.has(code)) {
    return 'NATS refused the credentials. Set NATS_URL to nats://user:password@host:port, or set NATS_CREDS or NATS_NKEY.';
  }
  if (UNTRUSTED_SERVER.test(code)) {
    return `The certificate of NATS is not trusted (${code}). Set NATS_CA to its CA, and use a host name that it lists.`;
  }
  if (code === (ErrorCode.ServerOptionNotAvailable as string)) {
    return 'NATS offers no TLS. Turn it on there, or unset NATS_CA, NATS_CERT and NATS_KEY and use nats:// in NATS_URL.';
  }
  return undefined;
}
