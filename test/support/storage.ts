import { randomBytes } from 'node:crypto';
import { Pool } from 'pg';
import { NatsLog } from '@threadlog/log-nats';

export const sharedServers = () => ({
  natsUrl: process.env.TEST_NATS_URL,
  databaseUrl: process.env.TEST_DATABASE_URL,
});

export function openPool(connectionString) {
  return new Pool({ connectionString }).on('error', () => {});
}

async function administer(databaseUrl, statement) {
  const pool = openPool(databaseUrl);
  await pool.query(statement).finally(() => pool.end());
}

/** An empty namespace and an empty database, for one suite or test. `logSettings` are for its own connection. */
export class Storage {
  static async create(servers = sharedServers(), replicas = 1, logSettings = {}) {
    const storage = new Storage();
    storage.servers = servers;
    storage.namespace = `test_${randomBytes(6).toString('hex')}`;
    await administer(servers.databaseUrl, `CREATE DATABASE ${storage.namespace}`);
    storage.databaseUrl = Object.assign(new URL(servers.databaseUrl), { pathname: storage.namespace }).href;
    storage.pool = openPool(storage.databaseUrl);
    storage.settings = { natsUrl: servers.natsUrl, namespace: storage.namespace, replicas, ...logSettings };
    storage.log = await NatsLog.open(storage.settings);
    return storage;
  }

  get env() {
    const { natsUrl, namespace, replicas } = this.settings;
    return {
      NATS_URL: natsUrl,
      DATABASE_URL: this.databaseUrl,
      THREADLOG_NAMESPACE: namespace,
      THREADLOG_REPLICAS: String(replicas),
    };
  }

  async sql(text, values) {
    return (await this.pool.query(text, values)).rows;
  }

  /** Publishes bytes on a conversation's subject past every check, as a faulty outside program might. */
  publishRaw(conversationId, payload) {
    const { jetstream, names } = this.log.broker;
    return jetstream.publish(
      names.conversation(conversationId),
      typeof payload === 'string' ? payload : JSON.stringify(payload),
    );
  }

  destroy() {
    return this.removeData().finally(() => this.log.close());
  }

  async removeData() {
    await this.pool.end();
    if (this.servers.databaseUrl === sharedServers().databaseUrl) {
      await administer(this.servers.databaseUrl, `DROP DATABASE ${this.namespace} WITH (FORCE)`);
    }
    if (this.servers.natsUrl === sharedServers().natsUrl) {
      const { streams } = this.log.broker.manager;
      for await (const name of streams.names())
        if (name.toLowerCase().includes(this.namespace)) await streams.delete(name);
    }
  }
}
