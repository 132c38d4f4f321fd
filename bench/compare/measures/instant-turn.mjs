import { mapValues, mean } from 'es-toolkit';
import { agentFor, converse, forSeconds, timed } from '../drive.mjs';
import { DURABLE_PEERS, startPeers } from '../peers/sides.mjs';
import { startThreadlog } from '../threadlog.mjs';
import { KINDS } from '../workload/turns.mjs';

const CONVERSATIONS = 32;
const ROUND_SECONDS = 3;
const ROUNDS = { warmUp: 3, measured: 3 };

/** It counts the wait for `caughtUp`, or work that a side puts off would fall in another side's round. */
async function rateOf(side) {
  let turns;
  const ms = await timed(async () => {
    turns = await converse({
      clients: CONVERSATIONS,
      newConversation: () => side.newUnreadChat(agentFor('instant', 'openai-compatible'), 'instant'),
      turnsEach: KINDS.instant.turnsEach,
      goesOn: forSeconds(ROUND_SECONDS),
    });
    await side.caughtUp?.();
  });
  return (turns.length * 1000) / ms;
}

/** The sides take turns, so that a machine whose speed drifts is as fast for one as for another. */
export async function instantTurn(rig) {
  const peers = await startPeers(rig, DURABLE_PEERS, { processes: 2, hasSmallState: true });
  const sides = { Threadlog: await startThreadlog(rig), ...peers };
  const rates = mapValues(sides, () => []);
  for (let round = 0; round < ROUNDS.warmUp + ROUNDS.measured; round++) {
    for (const [name, side] of Object.entries(sides)) rates[name].push(await rateOf(side));
  }
  const figures = mapValues(rates, (own) => mean(own.slice(ROUNDS.warmUp)));
  const value = figures.Threadlog / Math.max(...DURABLE_PEERS.map((name) => figures[name]));
  return [
    { title: 'Instant turns a second', figures, results: [{ name: 'times the best durable peer', value }] },
  ];
}
