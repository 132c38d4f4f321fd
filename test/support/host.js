// Runs the built services and commands of one stack after another. Loading their code anew is most of a test's cost.
require('reflect-metadata');
const { randomUUID } = require('node:crypto');
const { appendFileSync, copyFileSync } = require('node:fs');
const { createServer } = require('node:http');
const { join } = require('node:path');
const { json } = require('node:stream/consumers');
const { memoize } = require('es-toolkit/function');
const { Registry } = require('prom-client');

const built = memoize((path) => require(`../../dist/${path}`));
const { PATH, HOME } = process.env;
const running = new Map();

const SERVICES = {
  gateway: () => built('apps/gateway/src').gatewayService,
  projector: () => built('apps/history-projector/src').projectorService,
  engine: ({ dir, env }) => ({
    ...built('apps/engine/src').engineService,
    async start(context) {
      // Node would give the module as it was when it first read a file of that name.
      const copy = join(dir, `${randomUUID()}.config.mjs`);
      copyFileSync(join(dir, 'threadlog.config.mjs'), copy);
      const { loadAgents } = built('apps/engine/src/load-agents');
      const agents = await withEnvironment(env, () => loadAgents({ ...env, THREADLOG_CONFIG: copy }));
      agents.settings.drainMs = 0;
      return built('apps/engine/src').startEngine(context, agents);
    },
  }),
};

/** For a config module or a command, which read the process's own. */
async function withEnvironment(env, work) {
  process.env = { PATH, HOME, ...env };
  try {
    return await work();
  } finally {
    process.env = { PATH, HOME };
  }
}

async function command({ args, env, dir }) {
  const printed = { stdout: '', stderr: '' };
  for (const name of Object.keys(printed)) {
    process[name].write = (text, onWritten) => {
      printed[name] += text;
      if (typeof onWritten === 'function') onWritten();
      return true;
    };
  }
  process.chdir(dir);
  process.exitCode = 0;
  built('apps/cli/src/output').format.isJson = false;
  await withEnvironment(env, () => built('apps/cli/src/run-command').runCommand(args));
  for (const name of Object.keys(printed)) delete process[name].write;
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.removeAllListeners(signal);
  process.chdir(__dirname);
  return JSON.stringify({ code: process.exitCode, ...printed });
}

async function start(order) {
  const { createLogger, Readiness, readSettings } = built('libs/service/src');
  const service = SERVICES[order.name](order);
  const settings = readSettings(service.Settings, order.env);
  const output = { write: (line) => running.has(order.logFile) && appendFileSync(order.logFile, line) };
  const logger = createLogger(service.name, settings.THREADLOG_LOG_LEVEL, output);
  running.set(order.logFile, undefined);
  const started = await service.start({
    settings,
    logger,
    readiness: new Readiness(),
    metrics: new Registry(),
    listens: true,
    ownsProcess: true,
  });
  running.set(order.logFile, started);
  return started.url;
}

async function stop({ logFile }) {
  await running.get(logFile)?.stop();
  running.delete(logFile);
  return '';
}

const server = createServer((request, response) =>
  json(request)
    .then({ '/start': start, '/stop': stop, '/command': command }[request.url])
    .then(
      (text) => response.end(text),
      (error) => response.writeHead(500).end(error.stack),
    ),
);
server.keepAliveTimeout = 0;
server.listen(0, '127.0.0.1', () => process.send(`http://127.0.0.1:${server.address().port}`));
process.on('disconnect', () => process.exit());
