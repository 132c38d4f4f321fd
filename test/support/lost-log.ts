import { cpSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { startNats } from './own-servers';
import { json } from './operations';
import { scratchDir, Stack, withStack } from './stack';
import { sharedServers } from './storage';
import { until } from './until';

/** A stack on a NATS of its own, which can be made to forget what it has stored. */
export class ForgetfulStack extends Stack {
  async start(options) {
    this.natsDir = scratchDir();
    this.nats = await startNats({ dataDir: this.natsDir });
    return super.start({ ...options, servers: { ...sharedServers(), natsUrl: this.nats.url } });
  }

  async stop() {
    await super.stop();
    await this.nats?.stop();
    rmSync(this.natsDir, { recursive: true, force: true });
  }

  killServices() {
    return Promise.all(this.processes.map((process) => process.kill()));
  }

  runServices(names = ['engine', 'projector', 'gateway']) {
    return Promise.all(names.map((name) => this.run(name)));
  }

  /** Stops NATS, lets `change` have its store, and starts it again. */
  async restartNats(change = () => {}) {
    const serverId = () => this.log.broker.nats.info.server_id;
    const before = serverId();
    await this.nats.stop();
    change(join(this.natsDir, 'jetstream'));
    await this.nats.start();
    await until(() => serverId() !== before && this.log.info());
  }

  /** What is stored now has reached the disk, and outlasts `losePower`. */
  syncDisk() {
    return this.restartNats((store) => cpSync(store, join(this.dir, 'synced'), { recursive: true }));
  }

  /** Each file is synced by itself, so those of `keptConsumers` may have reached the disk while the messages have not. */
  losePower({ keptConsumers } = {}) {
    return this.restartNats((store) => {
      const synced = join(this.dir, 'synced');
      const consumers = readdirSync(store, { recursive: true }).filter((path) => /\/obs\/[^/]+$/.test(path));
      for (const path of consumers.filter((path) => keptConsumers?.test(path))) {
        rmSync(join(synced, path), { recursive: true, force: true });
        cpSync(join(store, path), join(synced, path), { recursive: true });
      }
      rmSync(store, { recursive: true });
      cpSync(synced, store, { recursive: true });
    });
  }

  backUp() {
    return json(this, ['backup', 'backup']);
  }

  /** Leaves the services stopped. `meanwhile` runs on the empty server. */
  async restore(meanwhile) {
    await this.killServices();
    await this.restartNats((store) => rmSync(store, { recursive: true }));
    await meanwhile?.();
    return json(this, ['restore', 'backup']);
  }

  async held() {
    return (await json(this, ['held'])).items;
  }
}

export const withForgetfulStack = (options, work) => withStack(options, work, new ForgetfulStack());
