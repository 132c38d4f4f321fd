import { sumBy } from 'es-toolkit';
import { inProcessOfItsOwn, startProcess } from '../rig.mjs';

const PEER = 'peers/langgraph.mjs';

/** Gives a new database, in which LangGraph has played so many turns of one conversation. */
export async function langGraphDatabase(rig, { turns, isDelta }) {
  const databaseUrl = await rig.newDatabase();
  await inProcessOfItsOwn(PEER, { databaseUrl, turns, isDelta });
  return databaseUrl;
}

/** Starts LangGraph once for each of the named settings, and gives `work` their players. With no peers it gets none. */
export async function withLangGraph(rig, settings, work) {
  const started = [];
  const players = {};
  try {
    for (const [name, { processes = 1, clients, ...options }] of rig.withPeers
      ? Object.entries(settings)
      : []) {
      const databaseUrl = await langGraphDatabase(rig, { turns: 0 });
      const share = { ...options, databaseUrl, clients: clients / processes };
      const own = Array.from({ length: processes }, () => startProcess(PEER, share));
      started.push(...own);
      await Promise.all(own.map(({ answer }) => answer()));
      players[name] = async (seconds) => {
        const played = await Promise.all(own.map(({ answer }) => answer(seconds)));
        return { times: played.flatMap(({ times }) => times), rate: sumBy(played, ({ rate }) => rate) };
      };
    }
    return await work(players);
  } finally {
    await Promise.all(started.map(({ stop }) => stop()));
  }
}
