import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { freePort } from '../../../dist/apps/cli/src/local-servers/ports.js';
import { until } from '../drive.mjs';

const BINARY = `@restatedev/restate-server-${process.platform}-${process.arch}/bin/restate-server`;

/** On loopback, with no telemetry. It syncs its log by default. One partition costs least on a small machine. */
export async function startRestateServer(dataDir) {
  const [node, admin, ingress] = [await freePort(), await freePort(), await freePort()];
  const file = join(dataDir, `restate-${node}.toml`);
  writeFileSync(
    file,
    `base-dir = ${JSON.stringify(join(dataDir, `restate-${node}`))}
     listen-mode = "tcp"
     bind-ip = "127.0.0.1"
     bind-port = ${node}
     advertised-host = "127.0.0.1"
     disable-telemetry = true
     disable-prometheus = true
     log-filter = "error,octocrab=off"
     default-num-partitions = 1
     rocksdb-disable-statistics = true
     [admin]
     bind-address = "127.0.0.1:${admin}"
     disable-web-ui = true
     [ingress]
     bind-address = "127.0.0.1:${ingress}"`,
  );
  const binary = createRequire(import.meta.url).resolve(BINARY);
  const server = spawn(binary, ['--no-logo', '--config-file', file], { stdio: ['ignore', 2, 2] });
  const closed = once(server, 'close');
  const stop = () => server.kill('SIGKILL') && closed;
  const urls = { adminUrl: `http://127.0.0.1:${admin}`, ingressUrl: `http://127.0.0.1:${ingress}` };
  const answers = (url) =>
    fetch(url).then(
      ({ ok }) => ok,
      () => false,
    );
  try {
    await until(() => answers(`${urls.adminUrl}/health`));
    await until(() => answers(`${urls.ingressUrl}/restate/health`));
  } catch (error) {
    await stop();
    throw error;
  }
  return { pid: server.pid, urls, stop };
}
