export interface NatsSettings {
  host: string;
  port: number;
  login?: { user: string; password: string };
  storeDir: string;
  version: { major: number; minor: number };
}

export function natsConfig({ host, port, login, storeDir, version }: NatsSettings): string {
  // By default the server syncs every two minutes, and a power failure loses acknowledged events.
  // Servers before 2.10 refuse the setting.
  const canSyncAlways = version.major > 2 || version.minor >= 10;
  const lines = [
    `listen: "${host}:${port}"`,
    // A user outside any `accounts` block is in the global account, as are the streams of a server that had no users.
    ...(login ? [`authorization { user: "${login.user}", password: "${login.password}" }`] : []),
    'jetstream {',
    `  store_dir: ${JSON.stringify(storeDir)}`,
    ...(canSyncAlways ? ['  sync_interval: always'] : []),
    '}',
  ];
  return `${lines.join('\n')}\n`;
}
