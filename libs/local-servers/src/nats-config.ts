import { LOOPBACK } from './ports';

/** Further lines for the config, and for its jetstream block. */
export interface NatsExtras {
  config?: string;
  jetstream?: string;
}

export interface NatsSettings {
  extras?: NatsExtras;
  host: string;
  port: number;
  storeDir: string;
  version: { major: number; minor: number };
  cluster?: { serverName: string; routePort: number; peerRoutePorts: number[] };
}

export function natsConfig({ host, port, storeDir, version, cluster, extras }: NatsSettings): string {
  // By default the server syncs every two minutes, and a power failure loses acknowledged events.
  // Servers before 2.10 refuse the setting.
  const canSyncAlways = version.major > 2 || version.minor >= 10;
  const lines = [
    `listen: "${host}:${port}"`,
    'jetstream {',
    `  store_dir: ${JSON.stringify(storeDir)}`,
    ...(canSyncAlways ? ['  sync_interval: always'] : []),
    ...(extras?.jetstream ? [`  ${extras.jetstream}`] : []),
    '}',
    ...(extras?.config ? [extras.config] : []),
  ];
  if (cluster) {
    const routes = cluster.peerRoutePorts.map((routePort) => `nats://${LOOPBACK}:${routePort}`);
    lines.push(
      `server_name: "${cluster.serverName}"`,
      'cluster {',
      '  name: threadlog',
      // Clients are given every URL, and one that goes through a proxy must not learn a way around it.
      '  no_advertise: true',
      `  listen: "${LOOPBACK}:${cluster.routePort}"`,
      `  routes: ${JSON.stringify(routes)}`,
      '}',
    );
  }
  return `${lines.join('\n')}\n`;
}
