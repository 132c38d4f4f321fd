import { setTimeout as sleep } from 'node:timers/promises';
import { TURNS_PER_CONVERSATION } from './turn.mjs';

export function percentile(values, fraction) {
  return values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * fraction))];
}

/**
 * Gives the function that keeps `count` conversations busy until `goesOn` says no, and returns each turn's time in ms.
 * A later call goes on with the same conversations. A side is `{newConversation(), turn(conversation)}`.
 */
function clientsOf(side, count) {
  const clients = Array.from({ length: count }, () => ({ turns: 0 }));
  return async (goesOn) => {
    const times = [];
    const play = async (client) => {
      while (goesOn(times.length)) {
        if (client.turns++ % TURNS_PER_CONVERSATION === 0) client.conversation = await side.newConversation();
        times.push(await timed(() => side.turn(client.conversation)));
      }
    };
    await Promise.all(clients.map(play));
    return times;
  };
}

export const drive = (side, clients, goesOn) => clientsOf(side, clients)(goesOn);

/**
 * Gives the function that plays for some seconds, and returns the rate and each turn's time.
 * The rate counts the wait for `side.caughtUp`, or work that a side puts off would fall in another side's round.
 */
export function playerOf(side, clients) {
  const play = clientsOf(side, clients);
  return async (seconds) => {
    const began = performance.now();
    const times = await play(() => performance.now() < began + seconds * 1000);
    await side.caughtUp?.();
    return { times, rate: (times.length * 1000) / (performance.now() - began) };
  };
}

export async function timed(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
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
