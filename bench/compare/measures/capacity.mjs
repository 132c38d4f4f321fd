import { mapValues } from 'es-toolkit';
import { chat, forSeconds, median, percentile, warmUp } from '../drive.mjs';
import { DURABLE_PEERS, startPeers } from '../peers/sides.mjs';
import { startThreadlog } from '../threadlog.mjs';
import { PROVIDERS } from '../workload/turns.mjs';
import { SPREAD_MS } from './real-turn.mjs';

const MOST_DELAY_MS = 250;
/** A side that makes turns wait, before the model or between its steps, still keeps its chunks quick. */
const MOST_SLOWDOWN = 1.5;
const RANGE = { fewest: 50, most: 500 };
/** Each halves the logarithm of the range that is left, so five leave the answer open by 7%. */
const PROBES = { quickTurns: 5, quickChunks: 3 };
const PROBE_SECONDS = 7;
const WARM_UP_SECONDS = 8;

async function probe(side, provider, clients, seconds) {
  const load = { kind: 'real', provider, clients, spreadMs: SPREAD_MS, goesOn: forSeconds(seconds) };
  const turns = await chat(side, load);
  const delays = turns.flatMap((turn) => turn.delays);
  return { clients, delayMs: percentile(delays, 0.99), turnMs: median(turns.map(({ ms }) => ms)) };
}

/** By condition, the most conversations that it was seen to carry. Zero if it carried none of those tried. */
async function capacityOf(name, side, provider) {
  await warmUp(side, provider, WARM_UP_SECONDS);
  const unloaded = await probe(side, provider, 1, 1);
  const probed = [];

  async function mostWhere(passes, probes) {
    const carried = () => Math.max(0, ...probed.filter(passes).map(({ clients }) => clients));
    for (let done = 0; done < probes; done++) {
      const low = carried() || RANGE.fewest;
      const tooMany = probed.map(({ clients }) => clients).filter((clients) => clients > low);
      const next = Math.round(Math.sqrt(low * Math.min(RANGE.most, ...tooMany)));
      probed.push(await probe(side, provider, next, PROBE_SECONDS));
      const { delayMs, turnMs } = probed.at(-1);
      console.error(`  ${name} at ${next}: p99 delay ${delayMs.toFixed(0)} ms, turn ${turnMs.toFixed(0)} ms`);
    }
    return carried();
  }

  const hasQuickChunks = ({ delayMs }) => delayMs < MOST_DELAY_MS;
  const hasQuickTurns = (seen) => hasQuickChunks(seen) && seen.turnMs < unloaded.turnMs * MOST_SLOWDOWN;
  return {
    quickTurns: await mostWhere(hasQuickTurns, PROBES.quickTurns),
    quickChunks: await mostWhere(hasQuickChunks, PROBES.quickChunks),
  };
}

export async function capacity(rig) {
  const [provider] = rig.providers;
  const peers = await startPeers(rig, DURABLE_PEERS, { processes: 2 });
  const sides = { Threadlog: await startThreadlog(rig, { CONCURRENCY: String(RANGE.most) }), ...peers };
  const bySide = {};
  for (const [name, side] of Object.entries(sides)) bySide[name] = await capacityOf(name, side, provider);
  const row = (condition, words) => {
    const figures = mapValues(bySide, (own) => own[condition]);
    const value = figures.Threadlog / Math.max(...DURABLE_PEERS.map((name) => figures[name]));
    return {
      title: `${PROVIDERS[provider].title}: the most real conversations at once, ${words}`,
      figures,
      results: [{ name: 'times the best durable peer', value, atLeast: 2 }],
    };
  };
  return [
    row('quickChunks', `with chunks' p99 delay under ${MOST_DELAY_MS} ms`),
    row('quickTurns', `with turns also under ${MOST_SLOWDOWN} times as long as alone`),
  ];
}
