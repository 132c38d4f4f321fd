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
}

export function natsConfig({ host, port, storeDir, version, extras }: NatsSettings): string {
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
  return `${lines.join('\n')}\n`;
}
