const { fork } = require('node:child_process');
const { once } = require('node:events');
const startServers = require('./start-servers');

/** The servers, and a service host for each of Jest's workers. */
module.exports = async ({ maxWorkers }) => {
  const hosts = Array.from({ length: maxWorkers }, () =>
    fork(require.resolve('./host.js'), { execArgv: [] }),
  );
  const listening = Promise.all(hosts.map((host) => once(host, 'message')));
  await startServers();
  process.env.TEST_SERVICE_HOSTS = (await listening).map(([url]) => url).join();
  const { stopTestServers } = globalThis;
  globalThis.stopTestServers = () => {
    for (const host of hosts) host.kill('SIGKILL');
    return stopTestServers();
  };
};
