const { GenericContainer, Wait } = require('testcontainers');

/** testcontainers has no setting for the address, and would publish on every interface. */
class LoopbackContainer extends GenericContainer {
  onLoopback(port) {
    this.withExposedPorts(port);
    this.hostConfig.PortBindings = { [`${port}/tcp`]: [{ HostIp: '127.0.0.1', HostPort: '0' }] };
    return this;
  }
}

/** Starts the servers for which an image is named, and gives their URLs as settings. */
exports.startContainers = async ({ TEST_NATS_IMAGE, TEST_POSTGRES_IMAGE }) => {
  const env = {};
  const started = [];
  const start = async (container, port, readyLine) => {
    started.push(await container.onLoopback(port).withWaitStrategy(Wait.forLogMessage(readyLine)).start());
    return `127.0.0.1:${started.at(-1).getMappedPort(port)}`;
  };
  if (TEST_NATS_IMAGE) {
    const nats = new LoopbackContainer(TEST_NATS_IMAGE).withCommand(['--jetstream']);
    env.NATS_URL = `nats://${await start(nats, 4222, 'Server is ready')}`;
  }
  if (TEST_POSTGRES_IMAGE) {
    const postgres = new LoopbackContainer(TEST_POSTGRES_IMAGE)
      .withEnvironment({ POSTGRES_PASSWORD: 'test' })
      .withCommand(['postgres', '-c', 'max_connections=300']);
    // The image first runs a temporary server. Only the real one is process 1.
    const address = await start(postgres, 5432, /\[1\] LOG: +database system is ready/);
    env.DATABASE_URL = `postgres://postgres:test@${address}/postgres`;
  }
  return { env, stop: () => Promise.all(started.map((container) => container.stop())) };
};
