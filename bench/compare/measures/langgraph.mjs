import { inProcessOfItsOwn } from '../rig.mjs';

/** Runs LangGraph on an empty database, which it returns with each process's result. */
export async function runLangGraph(rig, { processes = 1, ...options }) {
  const databaseUrl = await rig.newDatabase();
  const run = (own) => inProcessOfItsOwn('peers/langgraph.mjs', { databaseUrl, ...own });
  await run({ turns: 0 });
  return { databaseUrl, results: await Promise.all(Array.from({ length: processes }, () => run(options))) };
}
