import { mapValues, meanBy, sum } from 'es-toolkit';
import { withCpu } from '../cpu.mjs';
import { chat, median, percentile, warmUp } from '../drive.mjs';
import { DURABLE_PEERS, startPeers } from '../peers/sides.mjs';
import { startThreadlog } from '../threadlog.mjs';
import { KINDS, PROVIDERS } from '../workload/turns.mjs';

const CONVERSATIONS = 32;
/** About as long as a real turn. */
export const SPREAD_MS = 2500;
const WARM_UP_SECONDS = { first: 10, laterProviders: 3 };
const PLAIN_REPLIES = 24;

function playRound(side, provider) {
  const goesOn = (turns) => turns < KINDS.real.turnsEach;
  return withCpu(side, () =>
    chat(side, { kind: 'real', provider, clients: CONVERSATIONS, spreadMs: SPREAD_MS, goesOn }),
  );
}

/** Threadlog plays before and after the peers, so that a machine whose speed drifts is as fast for it as for them. */
async function playProvider({ Threadlog, ...peers }, provider, warmUpSeconds) {
  const rounds = {};
  for (const [name, side] of Object.entries({ Threadlog, ...peers })) {
    await warmUp(side, provider, warmUpSeconds);
    rounds[name] = [await playRound(side, provider)];
  }
  rounds.Threadlog.push(await playRound(Threadlog, provider));
  return mapValues(rounds, (own) => ({
    turns: own.flatMap(({ turns }) => turns),
    cpu: mapValues(own[0].cpu, (_, role) => meanBy(own, ({ cpu }) => cpu[role])),
  }));
}

function cpuRows(title, played) {
  const figures = mapValues(played, ({ cpu }) => sum(Object.values(cpu)));
  const against = (peers, atLeast) => ({
    name: `times less than ${peers.length > 1 ? 'the best durable peer' : peers[0]}`,
    value: Math.min(...peers.map((peer) => figures[peer])) / figures.Threadlog,
    atLeast,
  });
  const results = [against(['LangGraph'], 2.5), against(['streamText'], 1.25), against(DURABLE_PEERS)];
  return [
    { title: `${title}: CPU for a real turn, ms`, figures, results },
    { title: `${title}: Threadlog's by process`, figures: played.Threadlog.cpu },
  ];
}

function delayRows(turnsBySide) {
  const row = (title, figureOf, atMost) => {
    const figures = mapValues(turnsBySide, figureOf);
    return { title, figures, results: atMost && [{ name: 'ms', value: figures.Threadlog, atMost }] };
  };
  const firstDelays = (turns) => turns.map(({ delays }) => delays[0]);
  const laterDelays = (turns) => turns.flatMap(({ delays }) => delays.slice(1));
  return [
    row("Delay of a reply's first chunk, median, ms", (turns) => median(firstDelays(turns))),
    row("Delay of a reply's first chunk, p99, ms", (turns) => percentile(firstDelays(turns), 0.99), 15),
    row('Delay of any later chunk, p99, ms', (turns) => percentile(laterDelays(turns), 0.99), 75),
    row('A whole real turn, median, ms', (turns) => median(turns.map(({ ms }) => ms))),
  ];
}

/** From the send, so that it counts what a side stores before it asks the model. The model's own share is 24 ms. */
async function firstChunkRow(sides, provider) {
  const figures = {};
  for (const [name, side] of Object.entries(sides)) {
    const turns = await chat(side, {
      kind: 'plain',
      provider,
      clients: 1,
      goesOn: (done) => done < PLAIN_REPLIES,
    });
    figures[name] = median(turns.map(({ firstChunkMs }) => firstChunkMs));
  }
  const results = [
    { name: 'ms after streamText', value: figures.Threadlog - figures.streamText, atMost: 15 },
  ];
  return { title: 'From the send to the first chunk of one plain reply alone, median, ms', figures, results };
}

export async function realTurn(rig) {
  const peers = await startPeers(rig, [...DURABLE_PEERS, 'streamText'], { processes: 1 });
  const sides = { Threadlog: await startThreadlog(rig), ...peers };
  const byProvider = {};
  for (const [index, provider] of rig.providers.entries()) {
    const seconds = index === 0 ? WARM_UP_SECONDS.first : WARM_UP_SECONDS.laterProviders;
    byProvider[provider] = await playProvider(sides, provider, seconds);
  }
  const turnsOf = (_, name) => Object.values(byProvider).flatMap((played) => played[name].turns);
  return [
    ...Object.entries(byProvider).flatMap(([provider, played]) => cpuRows(PROVIDERS[provider].title, played)),
    ...delayRows(mapValues(sides, turnsOf)),
    await firstChunkRow(sides, rig.providers[0]),
  ];
}
