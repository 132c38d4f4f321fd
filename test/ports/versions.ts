import { MemoryServer } from '@threadlog/log';
import { NatsLog } from '@threadlog/log-nats';
import { Storage } from '../support/storage';

/** Each version of the ports: an empty server, and the way to connect a client to it. */
const VERSIONS = {
  async NATS() {
    const storage = await Storage.create();
    const logs = [];
    return {
      async connect() {
        const log = await NatsLog.open(storage.settings);
        logs.push(log);
        return { log, bus: log.bus };
      },
      stop: () => Promise.all(logs.map((log) => log.close())).finally(() => storage.destroy()),
    };
  },
  memory() {
    const server = new MemoryServer();
    return { connect: () => server.connect(), stop() {} };
  },
};

/** Runs `suite` for every version. `one` and `other` are two clients of one server, each `{ log, bus }`. */
export function describeEachVersion(suite) {
  describe.each(Object.keys(VERSIONS))('on %s', (name) => {
    const clients = { one: {}, other: {} };
    let server;
    beforeAll(async () => {
      server = await VERSIONS[name]();
      for (const client of Object.values(clients)) Object.assign(client, await server.connect());
    });
    afterAll(() => server.stop());
    suite(clients);
  });
}
