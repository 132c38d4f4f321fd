import { mapValues, meanBy } from 'es-toolkit';
import { cpuPerTurn } from './cpu.mjs';
import { percentile } from './drive.mjs';

/**
 * On two busy cores V8 takes 20 s to settle. It also discards compiled code at a process's first pause, so the
 * warm-up has pauses too. With one unbroken warm-up for each player, the last would look faster than it is.
 */
const WARM_UP_ROUNDS = 5;
const ROUNDS = 5;
const ROUND_SECONDS = 4;

/**
 * Gives each player's rate, median turn and CPU, under its name. They play one at a time, in short rounds,
 * so that a machine whose speed drifts is as fast for one as for another.
 */
export async function sideBySide(players, scale) {
  const rounds = mapValues(players, () => []);
  for (let round = 0; round < WARM_UP_ROUNDS + ROUNDS; round++) {
    for (const [name, play] of Object.entries(players)) rounds[name].push(await oneRound(play, scale));
  }
  return mapValues(rounds, (all) => summary(all.slice(WARM_UP_ROUNDS)));
}

async function oneRound(play, scale) {
  let played;
  const { byRole, total } = await cpuPerTurn(async () => {
    played = await play(ROUND_SECONDS * scale);
    return played.times.length;
  });
  return { ...played, cpu: { ...byRole, all: total } };
}

function summary(rounds) {
  const times = rounds.flatMap((round) => round.times);
  return {
    turnsPerSecond: meanBy(rounds, ({ rate }) => rate),
    p50: percentile(times, 0.5),
    cpu: mapValues(rounds[0].cpu, (_, role) => meanBy(rounds, ({ cpu }) => cpu[role])),
  };
}
