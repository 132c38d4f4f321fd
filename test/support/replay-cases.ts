import { randomUUID } from 'node:crypto';
import { currentTurn } from '@threadlog/runtime';
import { caseOf, checkCase, Replay, selectTurns, turnOfCase, turnsInLog } from '@threadlog/testing/replay';

const { signal } = new AbortController();
const settings = { concurrency: 1, signal, warn: console.warn };
const allIn = (log) => selectTurns(log, {}, { signal, onProgress() {} });

/** A model that plays, by a run's first message, these steps: each a text, a list of `[name, args]`, or a function. */
export const playing = (scripts) => async (request) => {
  const turn = currentTurn(request.messages);
  const steps = scripts[turn[0].text] ?? ['Noted.'];
  const given = steps[turn.filter(({ role }) => role === 'assistant').length];
  const step = typeof given === 'function' ? await given(request) : given;
  return typeof step === 'string'
    ? step
    : step.map(([name, args = {}, id = randomUUID()]) => ({ id, name, args }));
};

/** As a file would give them back. */
export async function exported(log) {
  const cases = [];
  for await (const turn of turnsInLog(log, await allIn(log), console.warn)) cases.push(await caseOf(turn));
  return JSON.parse(JSON.stringify(cases));
}

export function turnOf(given, line = 1) {
  const { checked, problem } = checkCase({ version: 1, ...given });
  if (problem) throw new Error(problem);
  return turnOfCase(checked, line);
}

/** `source` is a log, or a list of cases. */
export async function replayed(source, agents, more = {}) {
  const [replay, turns] = [new Replay(agents, { ...settings, ...more }), []];
  const keep = (turn) => turns.push(turn);
  const end = await (Array.isArray(source)
    ? replay.runTurns(source.map((given, index) => turnOf(given, index + 1)).values(), keep)
    : replay.run(source, await allIn(source), keep));
  if (end.error) throw end.error;
  return Object.assign(turns, { end });
}
