import { LOOPBACK } from './ports';

export interface NatsSettings {
  host: string;
  port: number;
  storeDir: string;
  version: { major: number; minor: number };
  cluster?: { serverName: string; routePort: number; peerRoutePorts: number[] };
}

export function natsConfig({ host, port, storeDir, version, cluster }: NatsSettings): string {
  // By default the server syncs every two minutes, and a power failure loses acknowledged events.
  // Servers before 2.10 refuse the setting.
  const canSyncAlways = version.major > 2 || version.minor >= 10;
  const lines = [
    `listen: "${host}:${port}"`,
    'jetstream {',
    `  store_dir: ${JSON.stringify(storeDir)}`,
    ...(canSyncAlways ? ['  sync_interval: always'] : []),
    '}',
  ];
  if (cluster) {
    const routes = cluster.peerRoutePorts.map((routePort) => `nats://${LOOPBACK}:${routePort}`);
    lines.push(
      `server_name: "${cluster.serverName}"`,
      'cluster {',
      '  name: threadlog',
      `  listen: "${LOOPBACK}:${cluster.routePort}"`,
      `  routes: ${JSON.stringify(routes)}`,
      '}',
    );
  }
  return `${lines.join('\n')}\n`;
}
