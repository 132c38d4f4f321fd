import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { provideServers } from '../../apps/cli/src/local-servers';
import { scratchDir, withStack } from '../../test/support/stack';

/** Runs one load on servers of its own, and returns its figures. */
export async function measure({ config, services, env = { THREADLOG_RATE_LIMIT: '0' }, run }) {
  const dataDir = scratchDir();
  const servers = await provideServers({ dataDir, env: {} });
  const natsPid = parseInt(readFileSync(join(dataDir, 'nats/server.pid'), 'utf8'));
  let figures;
  try {
    await withStack({ config, services, servers, env }, async (stack) => {
      figures = await run(stack, { pid: natsPid });
    });
    return figures;
  } finally {
    await servers.stop();
    rmSync(dataDir, { recursive: true, force: true });
  }
}

export const round = (value) => Number(value.toPrecision(3));

export const percentile = (values, share) =>
  round(values.toSorted((a, b) => a - b)[Math.floor((values.length - 1) * share)]);

export async function millisecondsOf(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

export async function cpuMillisecondsOf(service, work) {
  const used = () => service.metric('process_cpu_seconds_total');
  const before = await used();
  await work();
  return ((await used()) - before) * 1000;
}
