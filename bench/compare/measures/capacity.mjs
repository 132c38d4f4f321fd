import { chat, forSeconds, median, percentile, warmUp } from '../drive.mjs';
import { DURABLE_PEERS, startPeers } from '../peers/sides.mjs';
import { startThreadlog } from '../threadlog.mjs';
import { PROVIDERS } from '../workload/turns.mjs';
import { SPREAD_MS } from './real-turn.mjs';

const MOST_DELAY_MS = 250;
/** A side that made turns wait, before the model or between its steps, would otherwise keep its chunks quick. */
const MOST_SLOWDOWN = 1.5;
const RANGE = { fewest: 50, most: 500 };
/** Each halves the range's logarithm, so five leave the answer open by 7%. */
const PROBES = 5;
const PROBE_SECONDS = 7;
const WARM_UP_SECONDS = 8;

async function probe(side, provider, clients, seconds) {
  const load = { kind: 'real', provider, clients, spreadMs: SPREAD_MS, goesOn: forSeconds(seconds) };
  const turns = await chat(side, load);
  const delays = turns.flatMap((turn) => turn.delays);
  return { delayMs: percentile(delays, 0.99), turnMs: median(turns.map(({ ms }) => ms)) };
}

/** The most conversations that it was seen to carry. Zero if it carried none of those tried. */
async function capacityOf(name, side, provider) {
  await warmUp(side, provider, WARM_UP_SECONDS);
  const unloaded = await probe(side, provider, 1, 1);
  let { fewest: low, most: high } = RANGE;
  let carried = 0;
  for (let probes = 0; probes < PROBES; probes++) {
    const clients = Math.round(Math.sqrt(low * high));
    const { delayMs, turnMs } = await probe(side, provider, clients, PROBE_SECONDS);
    console.error(
      `  ${name} at ${clients}: p99 delay ${delayMs.toFixed(0)} ms, turn ${turnMs.toFixed(0)} ms`,
    );
    if (delayMs < MOST_DELAY_MS && turnMs < unloaded.turnMs * MOST_SLOWDOWN)
      [low, carried] = [clients, clients];
    else high = clients;
  }
  return carried;
}

export async function capacity(rig) {
  const [provider] = rig.providers;
  const peers = await startPeers(rig, DURABLE_PEERS, { processes: 2 });
  const sides = { Threadlog: await startThreadlog(rig, { CONCURRENCY: String(RANGE.most) }), ...peers };
  const figures = {};
  for (const [name, side] of Object.entries(sides)) figures[name] = await capacityOf(name, side, provider);
  const value = figures.Threadlog / Math.max(...DURABLE_PEERS.map((name) => figures[name]));
  return [
    {
      title: `${PROVIDERS[provider].title}: the most real conversations at once`,
      figures,
      results: [{ name: 'times the best durable peer', value, atLeast: 2 }],
    },
  ];
}
