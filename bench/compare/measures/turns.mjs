import { atRate, percentile, sustain } from '../drive.mjs';
import { withBarePipeline, withThreadlog } from '../threadlog.mjs';
import { runLangGraph } from './langgraph.mjs';

const CLIENTS = 32;
const SETTINGS = {
  'one process': {},
  'two processes': { processes: 2 },
  'two processes, delta mode': { processes: 2, isDelta: true },
};

async function throughput(rig, scale, { title, agent, modelUrl, settings, target }) {
  const seconds = 10 * scale;
  const load = ({ side }) => sustain(side(agent), CLIENTS, seconds);
  const bare = await withBarePipeline(rig, load);
  const ours = await withThreadlog(rig, load);
  const peers = {};
  for (const [name, setting] of rig.withPeers ? Object.entries(settings) : []) {
    const { results } = await runLangGraph(rig, {
      ...setting,
      modelUrl,
      seconds,
      clients: CLIENTS / (setting.processes ?? 1),
    });
    peers[`LangGraph, ${name}`] = results.reduce((sum, result) => sum + result.turnsPerSecond, 0);
  }
  const best = rig.withPeers ? Math.max(...Object.values(peers)) : NaN;
  return [
    {
      title,
      figures: { Threadlog: ours.turnsPerSecond, ...peers },
      value: ours.turnsPerSecond / best,
      unit: "× LangGraph's best",
      atLeast: target,
    },
    { title: 'ms of CPU for each of those turns', figures: { ...ours.cpu.byRole, all: ours.cpu.total } },
    {
      title: "The floor: the bare pipeline's turns/s, and its ms of CPU for each",
      figures: { 'turns/s': bare.turnsPerSecond, ...bare.cpu.byRole, all: bare.cpu.total },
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
    settings: { ...SETTINGS, 'two processes, streamed': { processes: 2, isStreamed: true } },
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
  const seconds = 8 * scale;
  const load = ({ side }) => sustain(side('http'), 1, seconds);
  const bare = await withBarePipeline(rig, load);
  const ours = await withThreadlog(rig, load);
  const peer = rig.withPeers
    ? (await runLangGraph(rig, { modelUrl: rig.modelUrl, seconds, clients: 1 })).results[0].p50
    : NaN;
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

export const visibility = (rig, scale) =>
  withThreadlog(rig, async ({ side }) => {
    const peak = (await sustain(side('http'), CLIENTS, 10 * scale)).turnsPerSecond;
    const rows = [];
    for (const [name, rate] of Object.entries({ '80 turns/s': 80, 'half the peak': peak / 2 })) {
      const delays = await atRate(side('http'), rate, 20 * scale);
      rows.push({
        title: `ThreadCompleted to visible row at ${name}, p99`,
        figures: { 'turns/s': rate, 'p50, ms': percentile(delays, 0.5) },
        value: percentile(delays, 0.99),
        unit: 'ms',
        atMost: 50,
      });
    }
    return rows;
  });
