import { mapValues } from 'es-toolkit';
import { playerOf } from '../drive.mjs';
import { sideBySide } from '../side-by-side.mjs';
import { withBarePipeline, withThreadlog } from '../threadlog.mjs';
import { withLangGraph } from './langgraph.mjs';

const CLIENTS = 32;
const SETTINGS = {
  'LangGraph, one process': {},
  'LangGraph, two processes': { processes: 2 },
  'LangGraph, two processes, delta mode': { processes: 2, isDelta: true },
};

/** Gives the figures of `ours`, of `bare`, and of each of LangGraph's settings under its name. */
function compare(rig, scale, { agent, clients, modelUrl, settings }) {
  const player = ({ side }) => playerOf(side(agent), clients);
  const ofPeers = mapValues(settings, (setting) => ({ ...setting, modelUrl, clients }));
  return withBarePipeline(rig, (bare) =>
    withThreadlog(rig, (ours) =>
      withLangGraph(rig, ofPeers, (peers) =>
        sideBySide({ bare: player(bare), ours: player(ours), ...peers }, scale),
      ),
    ),
  );
}

async function throughput(rig, scale, { title, target, ...load }) {
  const { ours, bare, ...others } = await compare(rig, scale, { ...load, clients: CLIENTS });
  const peers = mapValues(others, ({ turnsPerSecond }) => turnsPerSecond);
  const best = rig.withPeers ? Math.max(...Object.values(peers)) : NaN;
  return [
    {
      title,
      figures: { Threadlog: ours.turnsPerSecond, ...peers },
      value: ours.turnsPerSecond / best,
      unit: "× LangGraph's best",
      atLeast: target,
    },
    { title: 'ms of CPU for each of those turns', figures: ours.cpu },
    {
      title: "The floor: the bare pipeline's turns/s, and its ms of CPU for each",
      figures: { 'turns/s': bare.turnsPerSecond, ...bare.cpu },
      value: bare.turnsPerSecond / best,
      unit: "× LangGraph's best",
    },
  ];
}

export const overHttp = (rig, scale) =>
  throughput(rig, scale, {
    title: 'Turns/s at 32 conversations, HTTP model',
    agent: 'http',
    modelUrl: rig.modelUrl,
    settings: { ...SETTINGS, 'LangGraph, two processes, streamed': { processes: 2, isStreamed: true } },
    target: 4,
  });

export const inProcess = (rig, scale) =>
  throughput(rig, scale, {
    title: 'Turns/s at 32 conversations, in-process model',
    agent: 'in-process',
    settings: SETTINGS,
    target: 5,
  });

export async function alone(rig, scale) {
  const load = { agent: 'http', clients: 1, modelUrl: rig.modelUrl, settings: { langGraph: {} } };
  const { ours, bare, langGraph } = await compare(rig, scale, load);
  const peer = langGraph?.p50 ?? NaN;
  const figures = { Threadlog: ours.p50, LangGraph: peer, 'the floor: the bare pipeline': bare.p50 };
  return [
    {
      title: 'p50 of one turn alone, HTTP model, ms',
      figures,
      value: ours.p50 / peer,
      unit: "× LangGraph's",
      atMost: 0.4,
    },
  ];
}
