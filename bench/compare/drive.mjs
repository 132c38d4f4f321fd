import { setTimeout as sleep } from 'node:timers/promises';
import { cpuPerTurn } from './cpu.mjs';
import { TURNS_PER_CONVERSATION } from './turn.mjs';

export function percentile(values, fraction) {
  return values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * fraction))];
}

/**
 * Keeps `clients` conversations busy until `goesOn` says no, and returns each turn's time in ms.
 * A side is `{newConversation(), turn(conversation)}`.
 */
export async function drive(side, clients, goesOn) {
  const times = [];
  const client = async () => {
    while (goesOn(times.length)) {
      const conversation = await side.newConversation();
      for (let turn = 0; turn < TURNS_PER_CONVERSATION && goesOn(times.length); turn++) {
        times.push(await timed(() => side.turn(conversation)));
      }
    }
  };
  await Promise.all(Array.from({ length: clients }, client));
  return times;
}

export async function timed(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** The rate and the median turn over `seconds`, after a warm-up of twice that: on two busy cores V8 takes 20 s to settle. */
export async function sustain(side, clients, seconds) {
  const forAWhile = (end = performance.now() + seconds * 1000) =>
    drive(side, clients, () => performance.now() < end);
  await forAWhile(performance.now() + seconds * 2000);
  let times, elapsed;
  const cpu = await cpuPerTurn(async () => {
    elapsed = await timed(async () => (times = await forAWhile()));
    return times.length;
  });
  return { turnsPerSecond: (times.length * 1000) / elapsed, p50: percentile(times, 0.5), cpu };
}

/** Turns begin on a schedule, whatever became of those before, so that a stall cannot hide by slowing the load. */
export async function atRate({ newConversation, turn }, rate, seconds) {
  const free = [];
  const play = async () => {
    const conversation = free.shift() ?? { id: await newConversation(), turns: 0 };
    const result = await turn(conversation.id);
    if (++conversation.turns < TURNS_PER_CONVERSATION) free.push(conversation);
    return result;
  };
  const played = [];
  for (const began = performance.now(); played.length < rate * seconds; await sleep(1)) {
    while (played.length < ((performance.now() - began) * rate) / 1000) played.push(play());
  }
  return Promise.all(played);
}
