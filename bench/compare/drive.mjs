import { setTimeout as sleep } from 'node:timers/promises';
import { newChat } from './chat-client.mjs';
import { KINDS } from './workload/turns.mjs';

export function percentile(values, fraction) {
  return Float64Array.from(values).sort()[Math.min(values.length - 1, Math.floor(values.length * fraction))];
}

export const median = (values) => percentile(values, 0.5);

export async function timed(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

export async function until(isDone, { everyMs = 10, atMostMs = 120_000 } = {}) {
  for (const deadline = performance.now() + atMostMs; !(await isDone()); await sleep(everyMs)) {
    if (performance.now() > deadline) throw new Error(`This did not happen in time: ${isDone}`);
  }
}

/** The name of an agent, for every side. */
export const agentFor = (kind, provider) => `${KINDS[kind].agent}_${provider}`;

/**
 * Keeps so many conversations going, and gives what each turn gave. `goesOn` gets the count of a client's turns.
 * The clients start evenly over `spreadMs`: in step, they would share their wake-ups as real users never do.
 */
export async function converse({ clients, spreadMs = 0, newConversation, turnsEach, goesOn }) {
  const played = [];
  const play = async (_, client) => {
    await sleep((client * spreadMs) / clients);
    let nextTurn;
    for (let turns = 0; goesOn(turns); turns++) {
      if (turns % turnsEach === 0) nextTurn = await newConversation();
      played.push(await nextTurn());
    }
  };
  await Promise.all(Array.from({ length: clients }, play));
  return played;
}

/** As `converse`, with useChat pages. It ends when the side has done the work that it put off. */
export async function chat(side, { kind, provider, ...load }) {
  const newConversation = () => newChat(side.route(agentFor(kind, provider)), kind);
  const played = await converse({ newConversation, turnsEach: KINDS[kind].turnsEach, ...load });
  await side.caughtUp?.();
  return played;
}

export function forSeconds(seconds) {
  const end = performance.now() + seconds * 1000;
  return () => performance.now() < end;
}

/** Long enough for V8 to compile the hot paths. */
export const warmUp = (side, provider, seconds) =>
  chat(side, { kind: 'hurried', provider, clients: 16, goesOn: forSeconds(seconds) });
