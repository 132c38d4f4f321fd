import { keyBy, mapValues, omit } from 'es-toolkit';
import { AGENTS, PROVIDERS } from './workload/turns.mjs';

const agentOn = ({ instructions, tools }, provider) => ({
  model: {
    provider,
    name: PROVIDERS[provider].model,
    baseURL: `${process.env.MODEL_URL}/${provider}`,
    apiKey: 'none',
  },
  instructions,
  tools: mapValues(
    keyBy(tools, ({ name }) => name),
    (tool) => omit(tool, ['name']),
  ),
  price: { input: 3, output: 15 },
});

const agents = Object.entries(AGENTS).flatMap(([name, agent]) =>
  Object.keys(PROVIDERS).map((provider) => [`${name}_${provider}`, agentOn(agent, provider)]),
);

export default {
  concurrency: Number(process.env.CONCURRENCY) || undefined,
  agents: {
    ...Object.fromEntries(agents),
    capped: { ...agentOn(AGENTS.desk, 'anthropic'), maxContextMessages: 40 },
  },
};
