import { join } from 'node:path';
import { runInThisContext } from 'node:vm';
import { ROOT } from './cli';
import { Storage } from './storage';
import { World } from './world';

/** Node's own `require`, since Jest's cannot load the gateway's ES modules. */
export const requireAsApp = runInThisContext('process')
  .getBuiltinModule('module')
  .createRequire(join(ROOT, 'package.json'));

export const modelOf = (world) => ({
  provider: 'openai-compatible',
  name: 'scripted',
  baseURL: `${world.url}/v1`,
});

/** A World, and the means to start Threadlog in this process. All is ended after the suite. */
export function useEmbedding() {
  const world = new World();
  const [storages, started] = [[], []];
  beforeAll(() => world.start());
  afterAll(async () => {
    await Promise.all(started.map((threadlog) => threadlog.close()));
    world.stop();
    await Promise.all(storages.map((storage) => storage.destroy()));
  });
  return {
    world,
    /** The options for an empty namespace and database. */
    async newPlace() {
      const storage = await Storage.create();
      storages.push(storage);
      const { natsUrl, namespace } = storage.settings;
      return { natsUrl, namespace, databaseUrl: storage.databaseUrl };
    },
    async start({ tools, ...options }) {
      const config = { agents: { default: { model: modelOf(world), tools } } };
      const threadlog = await requireAsApp('threadlog/embed').startThreadlog({ config, ...options });
      started.push(threadlog);
      return threadlog;
    },
  };
}

export const get = (path, init) => new Request(`http://app.test${path}`, init);

export const post = (path, body, { headers, ...init } = {}) =>
  get(path, {
    method: 'POST',
    headers: { 'content-type': 'application/json', ...headers },
    body: JSON.stringify(body),
    ...init,
  });

/** What useChat sends. */
export const chatBody = (text) => ({
  id: crypto.randomUUID(),
  messages: [{ id: 'first', role: 'user', parts: [{ type: 'text', text }] }],
});

/** Reads a stream until its text so far has `wanted`. */
export async function readUntil(reader, wanted) {
  let text = '';
  while (!text.includes(wanted)) {
    const { done, value } = await reader.read();
    if (done) throw new Error(`The stream ended without "${wanted}": ${text}`);
    text += Buffer.from(value);
  }
  return text;
}
