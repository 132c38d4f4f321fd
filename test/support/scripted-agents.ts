import { buildAgents, builtIn, configWithoutModels } from '@threadlog/runtime';

/** Agents whose model is `answer`, which gets each request and gives a text or a list of `{id, name, args}`. */
export function scriptedAgents(answer, { agents = { default: {} }, ...settings } = {}) {
  const complete = async (request) => {
    const step = await answer(request);
    const asked = typeof step === 'string' ? [] : step;
    const calls = asked.map(({ id, name, args }) => ({
      id,
      action_name: name,
      arguments_text: JSON.stringify(args),
    }));
    return { text: typeof step === 'string' ? step : '', reasoning: [], calls, bills: [] };
  };
  const model = builtIn({ provider: 'test', name: 'scripted', isScripted: true, complete });
  const config = configWithoutModels.parse({ agents, ...settings });
  for (const agent of Object.values(config.agents)) Object.assign(agent, { model, fallbackModels: [] });
  return buildAgents(config, '.', {});
}
