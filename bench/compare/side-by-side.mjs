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
 * Gives what each of `measures` found in each round after the warm-up, under its name. They run one at a time, for
 * the seconds that they are given, so that a machine whose speed drifts is as fast for one as for another.
 */
export async function inRounds(measures, scale, warmUpRounds = WARM_UP_ROUNDS) {
  const rounds = mapValues(measures, () => []);
  for (let round = 0; round < warmUpRounds + ROUNDS; round++) {
    for (const [name, measure] of Object.entries(measures))
      rounds[name].push(await measure(ROUND_SECONDS * scale));
  }
  return mapValues(rounds, (all) => all.slice(warmUpRounds));
}

/** Gives each player's rate, median turn and CPU, under its name. */
export async function sideBySide(players, scale) {
  const measures = mapValues(players, (play) => (seconds) => oneRound(play, seconds));
  return mapValues(await inRounds(measures, scale), summary);
}

async function oneRound(play, seconds) {
  let played;
  const { byRole, total } = await cpuPerTurn(async () => {
    played = await play(seconds);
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
