import { Link } from '../support/link';

/** One service's place in the system: its process, and its own proxies to each server. */
export class Instance {
  static async create(stack, service) {
    const { natsUrl } = stack.storage.settings;
    const instance = Object.assign(new Instance(), { stack, service });
    instance.links = {
      NATS: await Promise.all(natsUrl.split(',').map((url) => Link.to(url))),
      PostgreSQL: [await Link.to(stack.storage.databaseUrl)],
    };
    return instance;
  }

  async run() {
    const urlsOf = (server) => this.links[server].map(({ url }) => url).join();
    const env = { NATS_URL: urlsOf('NATS'), DATABASE_URL: urlsOf('PostgreSQL') };
    this.process = await this.stack.run(this.service, env);
  }

  closeLinks() {
    for (const link of Object.values(this.links).flat()) link.close();
  }
}
