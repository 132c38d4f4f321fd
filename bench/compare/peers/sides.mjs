import { randomUUID } from 'node:crypto';
import { post } from '../chat-client.mjs';
import { startProcess } from '../rig.mjs';
import { question } from '../workload/turns.mjs';
import { startRestateServer } from './restate-server.mjs';

const PEERS = {
  LangGraph: { module: 'langgraph.mjs' },
  streamText: { module: 'stream-text.mjs' },
  DBOS: { module: 'dbos.mjs' },
  Restate: { module: 'restate.mjs', startServer: startRestateServer },
};

export const DURABLE_PEERS = Object.keys(PEERS).filter((name) => name !== 'streamText');

const headers = { 'content-type': 'application/json' };

/** Starts a peer in so many processes, which take new chats in turn. It is stopped with the rig. */
async function startPeer(rig, name, { processes, ...settings }) {
  const { module, startServer } = PEERS[name];
  const server = await startServer?.(rig.dataDir);
  if (server) rig.atEnd(server.stop);
  const databaseUrl = await rig.newDatabase();
  const started = [];
  // One after another, since the first makes the tables.
  while (started.length < processes) {
    const own = { ...settings, ...server?.urls, modelUrl: rig.modelUrl, databaseUrl };
    started.push(await startProcess(rig, `peers/${module}`, own));
  }
  let chats = 0;
  const route = (agent) => ({ url: started[chats++ % processes].url, headers, agent });
  return {
    route,
    pids: { 'its processes': started.map(({ pid }) => pid), 'its server': server ? [server.pid] : [] },
    async newUnreadChat(agent, kind) {
      const [{ url }, id] = [route(agent), randomUUID()];
      let turns = 0;
      return async () => {
        const messages = [{ parts: [{ text: question(kind, ++turns) }] }];
        await (await post(url, headers, { id, agent, messages, isUnread: true })).dump();
      };
    },
  };
}

/** The sides by name. With `--no-peers` there are none. */
export async function startPeers(rig, names, settings) {
  const sides = {};
  for (const name of rig.withPeers ? names : []) sides[name] = await startPeer(rig, name, settings);
  return sides;
}
