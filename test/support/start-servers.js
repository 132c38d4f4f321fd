const { mkdtempSync, rmSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');
const { provideServers } = require('../../dist/apps/cli/src/local-servers');
const { startContainers } = require('./containers');

/** One NATS and one PostgreSQL for the run. Each suite takes its own namespace and database on them. */
module.exports = async () => {
  const dataDir = mkdtempSync(join(tmpdir(), 'threadlog-test-'));
  const containers = await startContainers(process.env);
  const servers = await provideServers({
    dataDir,
    env: { ...process.env, ...containers.env },
    report: console.error,
  });
  process.env.TEST_NATS_URL = servers.natsUrl;
  process.env.TEST_DATABASE_URL = servers.databaseUrl;
  globalThis.stopTestServers = async () => {
    await Promise.all([servers.stop(), containers.stop()]);
    rmSync(dataDir, { recursive: true, force: true });
  };
};
